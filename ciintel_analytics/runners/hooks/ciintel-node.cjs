// For Jest, a filter of test files. For Vitest, a reporter that has the sequencer drop other jobs' files.
const { execFileSync } = require("child_process");
const [program, ...args] = require("./hook.json").ask;

function kept(items, pathOf) {
  const input = JSON.stringify({ files: items.map(pathOf) });
  const taken = JSON.parse(execFileSync(program, args, { input, maxBuffer: Infinity }));
  return items.filter((_, index) => taken[index]);
}

module.exports = function (paths) {
  if (!new.target) {
    const own = kept(paths, (path) => path);
    return { filtered: [...own, ...own.map((test) => ({ test }))] }; // Jest 30 reads the first kind, and 29 the second
  }
  this.onInit = ({ config: { sequence } }) => {
    sequence.sequencer = class extends sequence.sequencer {
      sort(files) {
        return super.sort(kept(files, (file) => file.moduleId ?? file[1]));
      }
    };
  };
};
