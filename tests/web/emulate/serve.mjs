// Serves emulate's GitHub with the seed in the first argument, until standard input is closed.
// Its command line needs a newer Node than this function does.
import { createEmulator } from "emulate";

const emulator = await createEmulator({ service: "github", port: 0, seed: JSON.parse(process.argv[2]) });
console.log(emulator.url);
process.stdin.on("end", () => emulator.close()).resume();
