import { header } from "../header";
import { asWidget } from "../kernel";

export default asWidget(header);
