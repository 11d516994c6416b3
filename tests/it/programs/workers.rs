//! `--worker`.

use serde_json::Value;

use crate::command::{DROP_IN, ORACLE, Sandbox};
use crate::test_command::{counts, eventually, four_tests, has_ended};

/// The flag for a worker that runs `second` in place of its answer to the second request.
fn worker(sandbox: &Sandbox, second: &str) -> &'static str {
    let script = format!(
        r#"echo $$ >> started
answer() {{ printf '{{"id": %s, "status": "%s", "other": 1}}\r\n' "$1" "$2"; }}
model() {{ if '{DROP_IN}' --test_desc "$desc" >&2; then answer $id valid; else answer $id illegal; fi; }}
while read -r line; do
    id=$(echo "$line" | sed 's/.*"id":\([0-9]*\).*/\1/')
    desc=$(echo "$line" | sed 's/.*"desc":"\([^"]*\)".*/\1/')
    if [ $id = 2 ]; then {second}; else model; fi
done
"#
    );
    sandbox.write("worker.sh", script);
    "--worker 'sh worker.sh'"
}

fn run(sandbox: &Sandbox, second: &str, more: &str, code: i32) -> Value {
    let arguments = format!("test suite -j 1 --json {} {more}", worker(sandbox, second));
    let report = sandbox.oracle(&arguments).exits(code).json();
    assert!(sandbox.text("started").lines().all(has_ended));
    assert_eq!(sandbox.files("tmp"), [""; 0]);
    report
}

#[test]
fn one_worker_runs_every_test() {
    let sandbox = four_tests();
    assert_eq!(counts(&run(&sandbox, "model", "", 0)), [4, 0, 0, 0, 0]);
    assert_eq!(sandbox.text("started").lines().count(), 1);
    assert_eq!(counts(&run(&sandbox, "answer $id unsupported", "", 0)), [3, 0, 1, 0, 0]);
}

#[test]
fn a_worker_that_breaks_the_protocol_fails_one_test_and_is_started_again() {
    for (second, kind, words) in [
        ("sleep 1000", "timeout", "timed out"),
        ("kill -SEGV $$", "crash", "SIGSEGV"),
        ("exit 0", "crash", "exited with code 0"),
        ("answer 7 valid", "crash", "out of turn"),
        ("echo Loading...; model", "crash", "not its one line"),
        ("answer $id fine", "crash", "not its one line"),
        ("yes | tr -d '\\n'", "crash", "flooded"),
        ("yes >&2", "crash", "flooded"),
    ] {
        let sandbox = four_tests();
        let limit = if kind == "timeout" { "--timeout 3" } else { "--max-output 1M" };
        let report = run(&sandbox, second, limit, 1);
        assert_eq!(counts(&report), [3, 1, 0, 0, 0], "{second}");
        assert_eq!(report["causes"][0]["kind"], kind);
        assert!(report["tests"][1]["reason"].as_str().unwrap().contains(words), "{report}");
        assert_eq!(sandbox.text("started").lines().count(), 2, "{second}");
    }
}

#[test]
fn a_worker_that_keeps_the_protocol_stays_after_a_failure() {
    for (second, words) in [
        ("echo my log >&2; answer $id crashed", "reported a crash"),
        ("echo my log >&2; answer $id valid", "did not write"),
    ] {
        let sandbox = four_tests();
        let test = &run(&sandbox, second, "", 1)["tests"][1];
        assert!(test["reason"].as_str().unwrap().contains(words), "{test}");
        assert_eq!(test["backend_output"], "my log\n");
        assert_eq!(sandbox.text("started").lines().count(), 1);
    }
}

#[test]
fn a_worker_ends_when_we_are_killed() {
    let sandbox = four_tests();
    let flag = worker(&sandbox, "kill -KILL $PPID; sleep 1000");
    assert_eq!(sandbox.run(ORACLE, &format!("test suite -j 1 {flag}")).code, None);
    eventually(|| has_ended(&sandbox.text("started")) && sandbox.files("tmp").is_empty());
}

#[test]
fn a_worker_that_cannot_be_started_is_no_failure_of_a_test() {
    four_tests().oracle("test suite --worker no-such-program").exits(3).says("cannot be started");
}
