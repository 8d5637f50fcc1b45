import os
import re
import subprocess
import sys
from pathlib import Path

TUTORIAL = Path(__file__).parents[2] / "docs/contributing-a-result.md"


def test_the_tutorials_commands_end_in_a_branch_with_the_results(tmp_path):
    script = "\n".join(re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text(encoding="utf-8"), re.DOTALL))
    (tmp_path / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")}
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "0 errors, 0 warnings" in done.stdout

    log = ["git", "log", "--all", "--name-only", "--format=", "--", "registry/speed-sweep/*.json"]
    assert subprocess.check_output(log, cwd=tmp_path / "my-results", text=True).split() == [
        "registry/speed-sweep/tiny-8b-bf16-rtx-4090-24gb-vllm-tp1-report.json",
        "registry/speed-sweep/tiny-8b-q4-k-m-rtx-4090-24gb-llama-cpp-tp1-sweep.json",
    ]
