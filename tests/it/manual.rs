//! `tosa-oracle manual`.

use crate::command::Sandbox;

#[test]
fn each_command_has_a_page_and_bash_completes_its_flags() {
    let sandbox = Sandbox::new();
    sandbox.oracle("manual -o share").exits(0);
    for (page, flag) in [("tosa-oracle-run", r"\-\-input\-sets"), ("tosa-oracle-ref", "test_desc")]
    {
        assert!(sandbox.text(&format!("share/man/man1/{page}.1")).contains(flag));
    }
    sandbox.write(
        "complete.sh",
        r#"source share/bash-completion/completions/tosa-oracle.bash
           read -ra words <<< "$(complete -p tosa-oracle | grep -o -- '-F [^ ]*')"
           COMP_WORDS=(tosa-oracle run --for) COMP_CWORD=2
           "${words[1]}" tosa-oracle --for run
           echo "${COMPREPLY[@]}""#,
    );
    assert_eq!(sandbox.run("bash", "complete.sh").exits(0).stdout, "--format\n");
}
