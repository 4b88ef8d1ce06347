// Checks each webhook's signature, parses it, and does nothing.
import { run } from "probot";

run((app) => app.onAny(async () => {}));
