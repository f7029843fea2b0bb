// One process runs every test, so that they share a server. test.sh starts it.

import { after } from "node:test";
import "./client.js";
import "./guard.js";
import "./ai.js";
import "./kiosk.js";
import "./record.js";
import "./outages.js";
import "./live.js";
import "./tls.js";
import "./docs.js";
import { shop } from "./server.js";

after(() => shop.stop());
