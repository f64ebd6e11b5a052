// For Jest, a filter of test files. For Vitest, a reporter: it has the sequencer drop other jobs' files, and tells of
// the failures that the JSON report lacks.
const { execFileSync } = require("child_process");
const { writeFileSync } = require("fs");
const { join } = require("path");

const scratch = process.env.CIINTEL_HOOK;
const { ask, report, is_retry } = require(join(scratch, "hook.json"));

function kept(items, pathOf) {
  const input = JSON.stringify({ files: items.map(pathOf) });
  const taken = JSON.parse(execFileSync(ask[0], ask.slice(1), { input, maxBuffer: Infinity }));
  return items.filter((_, index) => taken[index]);
}

function within(task) {
  return (task.tasks ?? []).flatMap((inner) => [inner, ...within(inner)]);
}

// The report shows a failed hook of a group only as a file that failed with no failed test.
function hiddenIn(file) {
  const failed = within(file).filter((task) => task.result?.state === "fail");
  const groups = failed.some((task) => !task.tasks) ? failed.filter((task) => task.tasks) : [];
  return groups.flatMap(({ name, result }) => (result.errors ?? []).map((error) => `${file.name}: ${name}: ${error.message}`));
}

module.exports = function (paths) {
  if (!new.target) {
    const own = kept(paths, (path) => path);
    return { filtered: [...own, ...own.map((test) => ({ test }))] }; // Jest 30 reads the first kind, and 29 the second
  }
  this.onInit = (vitest) => {
    const { config } = vitest;
    const given = is_retry ? {} : config.outputFile;
    config.outputFile = { ...(typeof given === "string" ? { junit: given, html: given } : given), json: report };
    this.state = () => vitest.state;
    if (ask) {
      config.sequence.sequencer = class extends config.sequence.sequencer {
        sort(files) {
          return super.sort(kept(files, (file) => file.moduleId ?? file[1]));
        }
      };
    }
  };
  this.onFinished = this.onTestRunEnd = () => {
    const unhandled = this.state().getUnhandledErrors().map((error) => `an unhandled error: ${error?.message ?? error}`);
    const faults = [...unhandled, ...this.state().getFiles().flatMap(hiddenIn)];
    writeFileSync(join(scratch, "ending.json"), JSON.stringify({ faults }));
  };
};
