//! `fuzz`, on transforms with planted faults.

use serde_json::{Value, json};

use crate::command::{Ran, Sandbox};

/// Computes MINIMUM for MAXIMUM, and crashes on REVERSE with a message that changes.
const FAULTY: &str = r#"
echo >> runs
if grep -q tosa.reverse $1; then echo "<b>error</b>: cannot reverse in $1, at $$" >&2; kill -ABRT $$; fi
sed s/tosa.maximum/tosa.minimum/ $1
"#;
const OPS: &str = "--only-ops maximum,reverse,add,abs,clamp";

fn fuzz(sandbox: &Sandbox, script: &str, more: &str) -> Ran {
    sandbox.write("pass.sh", script);
    sandbox.oracle(&format!("fuzz --json --transform 'sh pass.sh {{mlir}}' {OPS} {more}"))
}

/// The kind and the operators of each cause.
fn causes(report: &Value) -> Vec<String> {
    let all = report["causes"].as_array().unwrap();
    let mut causes: Vec<_> = all.iter().map(|c| format!("{} {}", c["kind"], c["ops"])).collect();
    causes.sort();
    let counts = all.iter().map(|cause| cause["count"].as_u64().unwrap());
    assert_eq!(report["failures"], counts.sum::<u64>());
    causes
}

const BOTH: [&str; 2] = [r#""crash" ["REVERSE"]"#, r#""wrong" ["MAXIMUM"]"#];

#[test]
fn crashes_that_print_only_a_warning_are_told_apart_by_their_operators() {
    let script = "echo 'Warning: no target given, so the result may be invalid' >&2\n\
                  grep -qE 'tosa.(reverse|clamp)' $1 && kill -SEGV $$; cat $1";
    let report = fuzz(&Sandbox::new(), script, "-o out --tests 60").exits(1).json();
    assert_eq!(causes(&report), [r#""crash" ["CLAMP"]"#, r#""crash" ["REVERSE"]"#]);
}

#[test]
fn a_fault_in_no_operator_is_not_listed_for_each() {
    let swaps_outputs =
        r"sed -E 's/return (%[^,]+), (%[^ ,]+) : (.+), \3$/return \2, \1 : \3, \3/' $1";
    let report = fuzz(&Sandbox::new(), swaps_outputs, "-o out --tests 600 -j 1").exits(1).json();
    // One cause for all wrong values, and one for outputs of unknown size that swap their shapes.
    let kinds: Vec<_> = report["causes"].as_array().unwrap().iter().map(|c| &c["kind"]).collect();
    assert_eq!(kinds, ["wrong", "illegal"]);
    assert!(report["causes"][0]["variants"].as_array().unwrap().len() >= 3);
}

#[test]
fn each_fault_gets_one_cause_and_a_small_reproducer() {
    let sandbox = Sandbox::new();
    let report = fuzz(&sandbox, FAULTY, "-o out --tests 120").exits(1).says("new cause").json();
    assert_eq!(report["tests"], 120);
    assert_eq!(causes(&report), BOTH);
    assert!(report["avoided"].as_u64() > Some(0));
    for cause in report["causes"].as_array().unwrap() {
        let folder = cause["reproducer"].as_str().unwrap();
        assert!(folder.contains(&cause["ops"][0].as_str().unwrap().to_lowercase()));
        sandbox.oracle(&format!("test {folder} --transform 'sh pass.sh {{mlir}}'")).exits(1);
        sandbox.oracle(&format!("test {folder}")).exits(0);
        sandbox.oracle(&format!("run {folder}/reproducer.mlir --print")).exits(0);
    }
    let page = sandbox.text("out/report.html");
    assert!(page.contains("tosa.maximum") && page.contains("Expected") && !page.contains("<b>"));
    let folders = std::fs::read_dir(sandbox.path("out/reproducers")).unwrap().count();
    assert!(folders <= 8, "{:?}", sandbox.files("out/reproducers"));
}

#[test]
fn a_right_back_end_passes() {
    let report = Sandbox::new().oracle("fuzz -o out --tests 300 --seed 3 --json").exits(0).json();
    assert_eq!((&report["passed"], &report["causes"]), (&json!(300), &json!([])));
    Sandbox::new().oracle("fuzz -o out --for 300ms").exits(0);
}

#[test]
fn a_campaign_that_is_killed_goes_on() {
    let sandbox = Sandbox::new();
    let killer = format!("[ $(wc -l < runs) = 90 ] && mkdir killed && kill -KILL $PPID\n{FAULTY}");
    sandbox.write("runs", "");
    assert_eq!(fuzz(&sandbox, &killer, "-o out --tests 100 -j 1").code, None);
    let report = fuzz(&sandbox, &killer, "-o out --tests 100").exits(1).json();
    assert_eq!(report["tests"], 100);
    assert_eq!(causes(&report), BOTH);

    // Its count is used, so nothing more is run, and it still fails.
    let runs = sandbox.text("runs");
    assert_eq!(fuzz(&sandbox, &killer, "-o out --tests 100").exits(1).json()["tests"], 100);
    assert_eq!(sandbox.text("runs"), runs);
    sandbox.oracle("fuzz -o out --tests 1").exits(3).says("the campaign is of");
}

#[test]
fn campaigns_merge_and_count_no_test_twice() {
    let sandbox = Sandbox::new();
    let only = |op: &str| format!("grep -q tosa.{op} $1 && exec cat $1\n{FAULTY}");
    let a = fuzz(&sandbox, &only("maximum"), "-o a --tests 40").exits(1).json();
    let b = fuzz(&sandbox, &only("reverse"), "-o b --tests 50 --seed 1").exits(1).json();
    assert_eq!([causes(&a), causes(&b)].concat(), BOTH);
    for sources in ["a b", "a b a all"] {
        let merged = sandbox.oracle(&format!("merge {sources} -o all --json")).exits(1).json();
        assert_eq!((&merged["tests"], &merged["seeds"]), (&json!(90), &json!([0, 1])));
        assert_eq!(causes(&merged), BOTH);
        assert_eq!(
            sandbox.files("all/reproducers").len(),
            sandbox.files("a/reproducers").len() + sandbox.files("b/reproducers").len()
        );
    }
    std::fs::rename(sandbox.path("all"), sandbox.path("moved")).unwrap();
    assert_eq!(fuzz(&sandbox, FAULTY, "-o moved --tests 45").exits(1).json()["tests"], 95);
    sandbox.oracle("merge a b").exits(3).says("needs -o");
}

#[test]
fn a_back_end_that_fails_everything_ends_the_campaign() {
    for script in ["echo no licence >&2; exit 9", "[ -e started ] && exit 9; touch started; cat $1"]
    {
        let ran = fuzz(&Sandbox::new(), script, "-o out --for 1h -j 1").exits(3);
        assert_eq!(
            ran.says("fails even trivial graphs").says("code 9").json()["causes"],
            json!([])
        );
    }
    fuzz(&Sandbox::new(), "exit 77", "-o out --tests 5").exits(3).says("no test was run");
}

#[test]
fn a_failure_that_does_not_come_again_is_kept_whole() {
    let script = "echo >> runs; [ $(wc -l < runs) = 5 ] && kill -KILL $$; cat $1";
    let report = fuzz(&Sandbox::new(), script, "-o out --tests 20 -j 1").exits(1).json();
    assert_eq!(
        (&report["failures"], &report["causes"][0]["title"]),
        (&json!(1), &json!("crash not repeatable"))
    );
}

#[test]
fn a_fault_that_needs_unknown_sizes_keeps_them() {
    let sandbox = Sandbox::new();
    let script = "grep -q 'tosa.add.*?' $1 && kill -SEGV $$; cat $1";
    let report = fuzz(&sandbox, script, "-o out --tests 30 --pattern shapes").exits(1).json();
    assert_eq!(causes(&report), [r#""crash" ["ADD"]"#]);
    // Some of the failed tests broadcast or add a tensor to itself, but the fault needs neither.
    let title = report["causes"][0]["title"].as_str().unwrap();
    assert_eq!(title.split(' ').skip(3).collect::<Vec<_>>(), ["unknown-size"]);
    let folder = report["causes"][0]["reproducer"].as_str().unwrap();
    sandbox.oracle(&format!("run {folder}/reproducer.mlir --print")).exits(0);
    sandbox.oracle("test out/reproducers --transform 'sh pass.sh {mlir}'").exits(1);
}

#[test]
fn a_folder_is_never_misused() {
    let sandbox = Sandbox::new();
    sandbox.write("other/report.html", "mine");
    sandbox.oracle("fuzz -o other --tests 1").exits(3).says("would replace");
    assert_eq!(sandbox.text("other/report.html"), "mine");

    let second = format!("'{}' fuzz -o out --tests 1 2> second; cat $1", crate::command::ORACLE);
    fuzz(&sandbox, &second, "-o out --tests 1").exits(0);
    assert!(sandbox.text("second").contains("another campaign is running"));

    fuzz(&sandbox, FAULTY, "-o bad --tests 20").exits(1);
    let state = sandbox.text("bad/campaign.json").replace(r#""folder": ""#, r#""folder": "../"#);
    sandbox.write("bad/campaign.json", state);
    sandbox.oracle("merge bad -o all").exits(3).says("cannot be a reproducer's name");
}
