from pathlib import Path

import click

from inference_index.cli.options import root_option
from inference_index.cli.output import echo, echo_findings, say
from inference_index.contribute import submit
from inference_index.errors import RegistryError
from inference_index.reports import to_markdown
from inference_index.review.changes import read_change
from inference_index.review.report import review_report
from inference_index.store.git import Git
from inference_index.store.tree import find_root
from inference_index.store.write import locked
from inference_index.units import plural


@click.command("submit")
@root_option
@click.option("--title", help="The commit's and the pull request's title.  [default: from the new records]")
@click.option("--branch", help="The new branch.  [default: results/<title>]")
@click.option("--push", is_flag=True, help="Push, then open the pull request with gh or print its address.")
@click.option("--remote", default="origin", show_default=True, help="Where to push.")
def command(root: Path | None, title: str | None, branch: str | None, push: bool, remote: str) -> None:
    """Validate, commit the changed data files on a new branch, and write the pull request's text.

    Only files under registry/, campaigns/ and hardware/ are committed. Other changes stay as they are.
    """
    root = find_root(root)
    git = Git(root)
    with locked(root):
        if submit.ensure_first_commit(git):
            say("Made the registry's first commit, from the files of `index init`.")
        paths, submission = submit.unsubmitted(git), submit.committed_submission(git)
        if not paths and not (submission and push):
            raise RegistryError("Nothing to submit: no file under registry/, campaigns/ or hardware/ has changed.")
        change = read_change(root, submission.base if submission else "HEAD")
        if errors := [each for each in change.after.errors if each.path in paths or each in change.errors]:
            echo_findings(errors, err=True)
            raise RegistryError(f"{plural(len(errors), 'error')}, so nothing was committed.")
        if paths or not submission:
            submission = submit.commit_on_branch(git, paths, title or submit.default_title(change), branch)
            say(f"Committed {plural(len(paths), 'file')} on {submission.branch}.")
    text = to_markdown(review_report(change))
    file = submit.save_text(git, text)
    echo(text)
    say(f"The pull request's text is in {file}.")
    if push:
        echo(submit.push(git, submission, remote, file, change.after.snapshot.config.site.repository))
    else:
        say("`index submit --push` sends it.")
