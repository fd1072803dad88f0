import { showReport } from "../report";

document.body.append(showReport(JSON.parse(document.getElementById("tfp-data")?.textContent ?? "")));
