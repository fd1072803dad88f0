import { asWidget } from "../kernel";
import { viewer } from "../tensors/viewer";

export default asWidget(viewer);
