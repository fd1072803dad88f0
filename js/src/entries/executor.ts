import { viewer } from "../executor/viewer";
import { asWidget } from "../kernel";

export default asWidget(viewer);
