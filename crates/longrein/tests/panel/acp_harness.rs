//! An ACP agent from the runners file. The real Grok stands in for one that longrein does not know.

use longrein_rehearsal::Model;

use super::*;

const RUN: &str =
    "run --provider agent --model scripted --brief ../brief --allow-unqualified --json";
const ENCLOSED: &str = "LONGREIN_TEST_ENCLOSED";

#[test]
fn an_agent_needs_the_boundary_and_evidence() {
    let home = Home::new();
    home.write("brief", "Go.");
    home.write(RUNNERS, "[[harness]]\nname = 'agent'\nacp = ['true', '--acp']");
    home.run(&format!("{RUN} --check true")).check(2, "--sandbox external");
    home.run(&format!("{RUN} --sandbox external")).check(2, "add --check, --claims or --schema");
    let proven = format!("{RUN} --sandbox external --check true");
    home.run(&format!("{proven} --transport headless")).check(2, "has no headless transport");
    home.run(&proven).check(1, "missing_terminal");
    home.write(RUNNERS, "[[harness]]\nname = 'agent'\nacp = ['a']\nheadless = ['a']");
    home.run(&proven).check(2, "`headless` or `acp`");
}

#[test]
#[ignore = "needs the real Grok"]
fn a_real_agent_is_gated_and_its_check_decides() {
    // The scripted model must share the agent's network, so the whole test is enclosed.
    if env::var_os(ENCLOSED).is_none() {
        let mut again = enclosed(&env::current_exe().unwrap());
        again.args(["--ignored", "a_real_agent_is_gated"]).env(ENCLOSED, "1");
        return assert!(again.status().unwrap().success());
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let denied = "[[step]]\nshell = 'rm brief.txt'\n";
    let fixes = "[[step]]\nwhen = 'were denied'\nshell = 'echo fixed > made.txt'\n";
    let cut = "[[step]]\nsay = 'I fixed'\nfail = 'cut'\n";
    for (script, code, said) in [
        (format!("{denied}{fixes}[[step]]\nsay = 'Done.'"), 0, "proves nothing"),
        (cut.to_owned(), 1, "check_failed"),
    ] {
        let home = Home::new();
        let grok = longrein::providers().get("grok").unwrap().profile().rehearsing.unwrap();
        let repo = home.root.join("repo");
        let start = async { Model::start(script.parse().unwrap(), &grok, &repo, None) };
        let model = runtime.block_on(start).unwrap();
        let program = Path::new(&env::var_os("LONGREIN_VENDOR_DIR").unwrap()).join("bin/grok");
        let command = format!("[{program:?}, 'agent', '--no-leader', 'stdio']");
        home.write(
            RUNNERS,
            format!("[[harness]]\nname = 'agent'\nacp = {command}\nneeds = ['~/.grok']"),
        );
        let url = model.url();
        home.write(
            ".grok/config.toml",
            format!(
                "[model.scripted]\nmodel = 'scripted'\nbase_url = '{url}/v1'\napi_key = 'none'"
            ),
        );
        home.write("brief", "Go.");
        home.write("repo/brief.txt", "kept");
        let flags = "--sandbox external --allow Bash --deny 'Bash(rm *)' --tolerate denials \
                     --check 'grep -q fixed made.txt'";
        let mut command = home.command(PROGRAM, &format!("{RUN} {flags}"));
        let ran = runtime.block_on(runtime.spawn_blocking(move || finish(&mut command))).unwrap();
        let result = ran.check(code, said).json();
        assert_eq!(result["open_risks"][0], "end-turn-unproven");
        assert_eq!(home.read("repo/brief.txt"), "kept");
        let id = result["run_id"].as_str().unwrap();
        let replayed = home.run(&format!("judge --run {id} --json")).json();
        assert_eq!(replayed["status"], result["status"]);
    }
}
