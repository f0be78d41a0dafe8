//! `longrein supervise`.

use super::*;

fn crash(home: &Home, arguments: &str) -> Outcome {
    home.run(&format!("supervise ada --provider grok --exit crash {arguments}"))
}

#[test]
fn restarts_are_counted_across_calls_for_each_member() {
    let home = Home::new();
    let first = |at| crash(&home, &format!("--at {at}")).out.lines().next().unwrap().to_owned();
    assert_eq!(
        [0, 10, 20, 30, 61].map(first),
        ["restart", "restart", "restart", "give-up", "restart"]
    );
    home.run("supervise bo --provider grok --exit crash --at 62").check(0, "restart\nsh /");
    assert_eq!(home.run("supervise ada --provider grok --exit normal --at 62").out, "stop\n");
}

#[test]
fn the_count_of_version_1_is_read_and_a_newer_one_is_refused() {
    let (home, count) = (Home::new(), ".local/state/longrein/restarts/grok.ada.json");
    home.write(count, include_str!("stored-v1/restarts.json"));
    crash(&home, "--at 69").check(0, "give-up");
    home.write(count, r#"{"version":2,"restarts":0}"#);
    crash(&home, "--at 69").check(2, "upgrade");
}

#[test]
fn the_launch_line_keeps_a_path_as_text() {
    let home = Home::new();
    let launch = "herdr agent start persona-{name} --no-focus --cwd {home} -- sh {script}";
    home.write(CONFIG, format!("[panel]\nlaunch = {:?}", launch.split(' ').collect::<Vec<_>>()));
    let folder = "/a b/$(id);{name}";
    let said = crash(&home, &format!("--at 0 --home '{folder}' --script /s.sh")).out;
    let line = format!("herdr agent start persona-ada --no-focus --cwd '{folder}' -- sh /s.sh");
    assert_eq!(said, format!("restart\n{line}\n"));
}

#[test]
fn a_harness_is_resumed() {
    let home = Home::new();
    home.write(RUNNERS, "[[harness]]\nname = 'grok'\nresume = ['grok', '-c', '--cwd', '{cwd}']");
    assert_eq!(crash(&home, "--at 0 --home /w").out, "restart\ngrok -c --cwd /w\n");
}

#[test]
fn mistakes_are_named() {
    let home = Home::new();
    home.run("supervise ../x --provider grok --exit crash --at 0").check(2, "no name");
    home.run("supervise ada --provider grk --exit crash --at 0").check(2, "no provider");
    crash(&home, "--at NaN").check(2, "--at");
    crash(&home, "--at 0 --policy always").check(2, "permanent");
    home.write(CONFIG, "[panel]\nlaunch = ['{nmae}']");
    crash(&home, "--at 0").check(2, "unknown placeholder");
}
