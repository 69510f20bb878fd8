import json
import os
import shlex
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import pytest

from made_up_run import FLAGS, write_step
from merci_trainer import load
from support import ROOT, explained, merci_lens, step_file

CLI = ["node", str(ROOT / "dist" / "cli.js")]
COMMAND = shlex.join(CLI)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook") / "a run"
    for step in (1, 2, 3):
        write_step(folder, step, groups=4)
    return folder


@pytest.fixture(scope="module")
def run(folder):
    return load(folder, merci_lens=COMMAND, min_run=2, text=True, noise_filter=True, gamma_schedule=False)


def ask_over_mcp(folder, calls):
    """test/unit/mcp.test.ts uses the SDK's client. This speaks the protocol by hand."""
    with subprocess.Popen([*CLI, "mcp", folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def ask(method, **params):
            print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=server.stdin)
            server.stdin.flush()
            return json.loads(server.stdout.readline())["result"]

        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "test", "version": "1"})
        replies = [ask("tools/call", name=name, arguments={"run": ".", "flags": FLAGS} | more) for name, more in calls]
    return [json.loads(reply["content"][0]["text"]) for reply in replies]


def test_a_notebook_an_agent_and_the_command_line_get_the_same_numbers(folder, run):
    index = int((run.traces.shaped - run.traces.advantage).idxmax())
    curves = ["mean_reward", "distinct_answers", "mean_bonus", "looping_share", "truncated_share"]
    overview, search, trace = ask_over_mcp(
        folder,
        [
            ("overview", {"curves": curves}),
            ("search_traces", {"where": {"looping": True}, "sort": "-bonus"}),
            ("explain_trace", {"index": index}),
        ],
    )
    steps = json.loads(merci_lens("overview", folder, "--json", *FLAGS).stdout)["steps"]
    for name in curves:
        column = [row[overview["steps"]["columns"].index(name)] for row in overview["steps"]["rows"]]
        assert list(run.steps[name]) == [step[name] for step in steps] == pytest.approx(column, rel=1e-4)

    looping = run.traces[run.traces.looping]
    assert search["matches"] == len(looping) > 5
    assert [one["index"] for one in search["traces"]] == list(looping.nlargest(5, "bonus").index)

    lines = explained(folder, "--why", *FLAGS)
    for name in ("bonus", "advantage", "exploration", "shaped"):
        assert list(run.traces[name]) == [line[name] for line in lines]
        assert trace[name] == pytest.approx(run.traces[name][index], rel=1e-4)
    assert list(run.tokens.decision) == [decision for line in lines for decision in line["decisions"]]
    spans = [span for line in lines for span in line["spans"]]
    assert run.spans.drop(columns="gain").to_dict("records") == spans
    shares = list(run.spans.loc[[index]].share[:5])
    assert [span["share"] for span in trace["largest_spans"]] == pytest.approx(shares, rel=1e-4)


def test_the_tables_fit_together(run):
    traces, tokens = run.traces, run.tokens
    assert list(tokens.groupby("index").text.sum()) == list(traces.response)
    kept = tokens.novelty.where(tokens.decision == "kept", 0).groupby("index").sum()
    assert list((kept / traces.length) ** 0.5) == pytest.approx(list(traces.bonus))
    gains = run.spans.groupby("index").gain.sum().reindex(traces.index, fill_value=0)
    assert list(gains) == pytest.approx(list(traces.shaped - traces.advantage))
    distinct = traces.groupby(["step", "group"])[["final_answer", "written_answer"]].nunique()
    assert list(distinct.final_answer) == list(run.groups.distinct_answers) != list(distinct.written_answer)


def test_a_trace_shows_with_its_tint_and_its_text_stays_text(run):
    index = run.traces.index[run.traces.response.str.contains("<answer>") & (run.traces.kept > 0)][-1]
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes).get("style", "")))
    parser.handle_data = texts.append
    parser.feed(run.trace(index)._repr_html_())
    assert run.traces.response[index] in "".join(texts)
    assert "Question <b>" in "".join(texts)
    styles = [style for tag, style in tags if tag == "span"]
    assert ["bold" in style for style in styles] == list(run.tokens.decision[index] == "kept")
    assert len({style.split(";")[0] for style in styles}) > 4
    with pytest.raises(IndexError, match="from 1 to 72"):
        run.trace(0)


def test_a_run_may_grow_after_it_is_loaded_but_not_change(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    with pytest.warns(UserWarning, match="The trainer used minRun 2, and with those settings the two agree"):
        run = load(copy, merci_lens=COMMAND, steps="2-")
    write_step(copy, 4, groups=1)
    assert set(run.tokens.index) == set(run.traces.index) == set(range(25, 73))
    step_file(copy, 1).unlink()
    with pytest.raises(ValueError, match="changed since it was loaded"):
        run.trace(25)


def test_errors_name_their_cause(folder, tmp_path):
    with pytest.raises(FileNotFoundError, match="npm install --global"):
        load(folder, merci_lens=tmp_path / "merci-lens")
    with pytest.raises(ValueError, match="Did you mean --gamma"):
        load(folder, merci_lens=COMMAND, gama=1)


def test_an_unscored_dump_loads_without_pytorch(tmp_path):
    (tmp_path / "dump.jsonl").write_text('{"asked": "q", "said": "It is <i>4</i>\\u001b."}\n' * 2)
    program = f"""
import sys
sys.modules["torch"] = sys.modules["transformers"] = None
import merci_trainer
run = merci_trainer.load("dump.jsonl", merci_lens={COMMAND!r}, field={{"prompt": "asked", "response": "said"}})
print(run.trace(2), run.trace(2)._repr_html_())
run.tokens
"""
    environment = os.environ | {"PYTHONPATH": str(ROOT / "trainer")}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stdout.startswith("Index 2: not scored\n\nq\n\nIt is <i>4</i>\\x1b."), done.stderr
    assert "It is &lt;i&gt;4" in done.stdout
    assert "ValueError: No trace of this run is scored" in done.stderr
