import { asWidget } from "../kernel";
import { table } from "../table";

export default asWidget(table);
