// Node loads this before any program. If the program is a test runner, it is asked for a report, so
// that it makes no difference how deep in a package's scripts the runner is started.
"use strict";
const fs = require("fs");
const path = require("path");

const plan = JSON.parse(fs.readFileSync(path.join(__dirname, "plan.json"), "utf8"));
const report = path.join(__dirname, `${process.pid}.jest.json`);
const whenNarrowed = (...options) => (plan.files.length ? options : []);
const RUNNERS = [
  [
    /\/(\.bin\/jest|jest(-cli)?\/bin\/jest(\.js)?|react-scripts\/scripts\/test\.js)$/,
    ["--json", `--outputFile=${report}`, ...whenNarrowed("--coverage=false", ...plan.files)],
  ],
  [
    /\/(\.bin\/vitest|vitest\/vitest\.mjs)$/,
    ["--reporter=default", "--reporter=json", `--outputFile.json=${report}`, ...plan.files],
  ],
  [/\/(\.bin|mocha\/bin)\/_?mocha(\.js)?$/, ["--reporter", path.join(__dirname, "mocha.cjs")]],
  [/\/(\.bin\/ava|ava\/(entrypoints\/)?cli\.m?js)$/, ["--tap"]],
];
const NYC = /\/(\.bin\/nyc|nyc\/bin\/nyc\.js)$/;
const { writeFileSync } = fs; // tests replace it with fakes

// nyc hands its settings to the program that it measures; older releases do so only after this file ran.
function noteCoverage() {
  try {
    const settings = JSON.parse(process.env.NYC_CONFIG);
    const hooks = [].concat(settings.require || []);
    const decides = settings.checkCoverage || settings["check-coverage"] || hooks.length;
    writeFileSync(`${__dirname}/coverage.${decides ? "decides" : "idle"}`, "");
  } catch (error) {
    // There is no nyc. With no note, the command is always run as it is.
  }
}

function runWhatNycWouldMeasure() {
  const folders = process.env.PATH.split(path.delimiter);
  const words = process.argv.slice(2);
  const at = words.findIndex((word) => folders.some((folder) => fs.existsSync(path.join(folder, word))));
  if (at < 0) return;
  const ran = require("child_process").spawnSync(words[at], words.slice(at + 1), { stdio: "inherit" });
  process.exit(ran.status === null ? 1 : ran.status);
}

if (process.env.GATECREW_PROBE) {
  if (!plan.coverage && NYC.test(process.argv[1] || "")) runWhatNycWouldMeasure();
  if (plan.coverage) process.on("exit", noteCoverage);
}

const runner = RUNNERS.find(([program]) => program.test(process.argv[1] || ""));
if (runner && process.env.GATECREW_PROBE) {
  // Only the outermost runner reports. One that a test starts belongs to that test.
  delete process.env.GATECREW_PROBE;
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...runner[1]);
}
