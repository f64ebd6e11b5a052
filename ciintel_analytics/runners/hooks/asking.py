"""Answers a hook. It sends pytest's node ids, or files, as JSON, and gets a true or false for each."""

import json
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[3]))
    from ciintel_analytics.model.identity import split_node_id
    from ciintel_analytics.model.shares import Share

    share, asked = Share(*json.loads(Path(sys.argv[1]).read_bytes())), json.loads(sys.stdin.buffer.read())
    answers = [share.takes_file(path) for path in asked.get("files", ())]
    for classname, name, _ in map(split_node_id, asked.get("nodes", ())):
        answers.append(share.takes(".".join(filter(None, (asked["prefix"], classname))), name))
    if answers:
        with open(sys.argv[2], "a") as taken:
            print(sum(answers), file=taken)
    print(json.dumps(answers))
