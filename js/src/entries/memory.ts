import { asWidget } from "../kernel";
import { memory } from "../memory";

export default asWidget(memory);
