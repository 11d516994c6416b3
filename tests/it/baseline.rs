//! `test` as a gate: known failures, causes and exclusions.

use serde_json::{Value, json};

use crate::command::{Ran, Sandbox};
use crate::test_command::{counts, four_tests, names, test_with};

/// A back end that crashes on both tests of EXP.
const NO_EXP: &str =
    "if grep -q 'FP32\\|BF16' $desc; then echo \"error: no EXP at $$\"; exit 70; fi; model";

fn gate(sandbox: &Sandbox, script: &str, more: &str) -> Ran {
    test_with(sandbox, script, &format!("--baseline known.txt --junit junit.xml {more}"))
}

#[test]
fn only_new_failures_are_red() {
    let sandbox = four_tests();
    gate(&sandbox, NO_EXP, "").exits(3).says("known.txt");
    gate(&sandbox, NO_EXP, "--update-baseline").exits(0);
    let text = sandbox.text("known.txt");
    assert!(text.ends_with("\n# error no EXP at\ncrash fp/exp\ncrash fp/exp_bf16\n"), "{text}");

    let report = gate(&sandbox, NO_EXP, "--report report.json").exits(0).json();
    assert_eq!((counts(&report), &report["known"]), ([2, 2, 0, 0, 0], &json!(2)));
    assert!(!sandbox.text("junit.xml").contains("<failure"));
    assert!(sandbox.text("junit.xml").contains(r#"failures="0" errors="0" skipped="2""#));
    sandbox.oracle("merge report.json").exits(0);

    // A known test that fails in another way is new, as is any other test.
    let other_way = "if grep -q BF16 $desc; then exit 2; fi; model";
    let report = gate(&sandbox, other_way, "").exits(1).says("FAILED fp/exp_bf16").json();
    assert_eq!((&report["known"], &report["fixed"]), (&json!(0), &json!(["fp/exp"])));
    assert_eq!(sandbox.text("junit.xml").matches("<failure").count(), 1);
    assert_eq!(sandbox.text("known.txt"), text);
}

#[test]
fn an_update_keeps_comments_and_the_tests_that_did_not_run() {
    let sandbox = four_tests();
    let text = "\u{feff}# Ours\r\n\r\ncrash  fp/exp  # bug 12\r\nwrong \"int/abs\"\r\nillegal negative\r\n";
    sandbox.write("known.txt", text);
    let report = gate(&sandbox, NO_EXP, "--update-baseline --exclude-negative").exits(0).json();
    assert_eq!(report["fixed"], json!(["int/abs"]));
    let kept = "# Ours\n\ncrash  fp/exp  # bug 12\nillegal negative\n";
    assert_eq!(
        sandbox.text("known.txt"),
        format!("{kept}\n# error no EXP at\ncrash fp/exp_bf16\n")
    );
}

#[test]
fn bad_lines_are_named() {
    let sandbox = four_tests();
    sandbox.write("known.txt", "crash fp/exp\nbroken fp/exp\nwrong\nwrong two names\n");
    let ran = gate(&sandbox, "model", "").exits(3);
    ran.says("line 2: broken fp/exp").says("line 3: wrong").says("line 4: wrong two names");

    sandbox.write("known.txt", "crash gone\n");
    gate(&sandbox, "model", "").exits(0).says("name no test of the suite:\n  line 1: crash gone");
    gate(&sandbox, "model", "--report known.txt").exits(3).says("it is an input");
}

#[test]
fn a_name_with_spaces_survives_an_update() {
    let sandbox = four_tests();
    std::fs::rename(sandbox.path("suite/fp"), sandbox.path("suite/my #1 tests")).unwrap();
    gate(&sandbox, NO_EXP, "--update-baseline").exits(0);
    assert_eq!(gate(&sandbox, NO_EXP, "").exits(0).json()["known"], 2);
}

#[test]
fn failures_are_grouped_by_cause() {
    let script = format!("grep -q expected_failure $desc && exit 0; {NO_EXP}");
    let causes = &test_with(&four_tests(), &script, "").exits(1).json()["causes"];
    let keys = |cause: &Value| json!(["count", "kind", "ops", "message"].map(|key| &cause[key]));
    assert_eq!(keys(&causes[0]), json!([2, "crash", ["EXP"], "error no EXP at"]));
    let rule = "the rule supported_types is not enforced";
    assert_eq!(
        (keys(&causes[1]), &causes[2]),
        (json!([1, "illegal", ["ABS"], rule]), &Value::Null)
    );
}

#[test]
fn tests_are_excluded_by_name_operator_type_and_kind() {
    let sandbox = four_tests();
    for (flags, left) in [
        ("--exclude bf16 --exclude neg", &["fp/exp", "int/abs"][..]),
        ("--exclude-op abs", &["fp/exp", "fp/exp_bf16"]),
        ("--only-ops abs", &["int/abs", "negative"]),
        ("--exclude-type int8,fp32", &["fp/exp_bf16", "int/abs"]),
        ("--exclude-negative", &["fp/exp", "fp/exp_bf16", "int/abs"]),
    ] {
        assert_eq!(
            names(&sandbox.oracle(&format!("test suite --json {flags}")).exits(0).json()),
            left
        );
    }
    sandbox.oracle("test suite --exclude-op abs,exp").exits(3).says("none of the 4 tests");
}
