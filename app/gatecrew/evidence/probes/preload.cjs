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

const runner = RUNNERS.find(([program]) => program.test(process.argv[1] || ""));
if (runner && process.env.GATECREW_PROBE) {
  // Only the outermost runner reports. One that a test starts belongs to that test.
  delete process.env.GATECREW_PROBE;
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...runner[1]);
}
