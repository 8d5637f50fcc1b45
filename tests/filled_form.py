"""The issue form of a new registry, and the issue that GitHub makes of it."""

import yaml

from inference_index.contribute.init import scaffold

FORM = yaml.safe_load(scaffold(".")[".github/ISSUE_TEMPLATE/result.yml"])
FIELDS = [field for field in FORM["body"] if field["type"] != "markdown"]


def issue_body(answers):
    """As GitHub writes a filled form."""
    blocks = []
    for field in FIELDS:
        answer, language = answers.get(field["id"]), field["attributes"].get("render")
        text = f"```{language}\n{answer}\n```" if answer and language else answer or "_No response_"
        blocks.append(f"### {field['attributes']['label']}\n\n{text}")
    return "\n\n".join(blocks)
