import { advice } from "../advice";
import { asWidget } from "../kernel";

export default asWidget(advice);
