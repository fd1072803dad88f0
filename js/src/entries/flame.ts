import { flame } from "../flame";
import { asWidget } from "../kernel";

export default asWidget(flame);
