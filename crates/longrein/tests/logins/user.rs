//! A user with a made-up home, a repository and one real CLI.

use std::process::Command;

use longrein::core::Profile;
use serde_json::Value;

use crate::site::{Site, result};
use crate::stand_in::StandIn;

pub(crate) struct User {
    pub(crate) site: Site,
    pub(crate) service: StandIn,
    profile: Profile,
    model: &'static str,
    variables: Vec<(String, String)>,
}

impl User {
    /// The user's service plays `script`.
    pub(crate) fn new(id: &str, script: &str) -> Self {
        let profile = longrein::providers().get(id).unwrap().profile().clone();
        let rehearsing = profile.rehearsing.unwrap();
        let site = Site::new("");
        let vendor = std::env::var("LONGREIN_VENDOR_DIR").expect("`cargo xtask test` sets this");
        let name = profile.binaries[0];
        std::fs::remove_file(site.root.join("bin/grok")).unwrap();
        std::os::unix::fs::symlink(
            format!("{vendor}/bin/{name}"),
            site.root.join("bin").join(name),
        )
        .unwrap();
        site.write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n");
        let service = StandIn::start(script, rehearsing, &site.root.join("work"));
        let mut user =
            Self { site, service, profile, model: rehearsing.model, variables: Vec::new() };
        user.shell("git init -q && git add -A && git commit -qm start");
        // Whatever is meant for a vendor ends at the stand-in.
        user.export(&["HTTPS_PROXY={url}", "NO_PROXY=127.0.0.1,localhost"]);
        user
    }

    /// Sets variables. In their values and in files, `{url}` is the service and `~` the home folder.
    pub(crate) fn export(&mut self, assignments: &[&str]) {
        for (name, value) in assignments.iter().filter_map(|text| text.split_once('=')) {
            self.variables.push((name.into(), self.fill(value)));
        }
    }

    pub(crate) fn write(&self, path: &str, contents: &str) {
        self.site.write(path, &self.fill(contents));
    }

    fn fill(&self, text: &str) -> String {
        let home = format!("{}/", self.site.root.join("home").display());
        text.replace("{url}", &self.service.url).replace("~/", &home)
    }

    /// The standard output of a command in the repository, which must succeed.
    pub(crate) fn shell(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).current_dir(self.site.root.join("work"));
        let output = shell.env_clear().envs(self.site.env()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = self.site.command(line);
        let path = format!("{}/bin:{}", self.site.root.display(), std::env::var("PATH").unwrap());
        command.env("PATH", path).envs(self.variables.clone());
        command
    }

    pub(crate) fn run_command(&self, flags: &str) -> Command {
        let id = self.profile.id;
        let model = if flags.contains("--model") {
            String::new()
        } else {
            format!("--model {}", self.model)
        };
        self.command(&format!(
            "run --json --provider {id} {model} --brief brief.md --allow-unqualified --timeout 90s {flags}"
        ))
    }

    pub(crate) fn run(&self, flags: &str) -> Value {
        result(&mut self.run_command(flags))
    }
}
