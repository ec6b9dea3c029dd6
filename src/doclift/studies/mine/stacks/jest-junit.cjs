// A Jest reporter that writes JUnit to the file that JUNIT names, since Jest has none of its own.
const { writeFileSync } = require("node:fs");
const { relative } = require("node:path");

const quoted = (text) => `"${text.replace(/[&<>"\n\t]/g, (c) => `&#${c.charCodeAt(0)};`).replace(/[\0-\x1f]/g, "?")}"`;
const marks = { passed: "", failed: "<failure/>" };

module.exports = class {
  onRunComplete(_, run) {
    const cases = run.testResults.flatMap((file) =>
      file.testResults.map(
        (test) =>
          `<testcase classname=${quoted(relative(".", file.testFilePath))} name=${quoted(test.fullName)}>` +
          `${marks[test.status] ?? "<skipped/>"}</testcase>\n`,
      ),
    );
    writeFileSync(process.env.JUNIT, `<testsuite>\n${cases.join("")}</testsuite>\n`);
  }
};
