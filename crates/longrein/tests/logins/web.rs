//! With `--enable web` each CLI fetches a page, and without it none does.

use std::process::Command;

use crate::site::{enclosed, result};
use crate::user::User;

const PAGE: &str = "https://birds.example.com/heron";
/// The CLIs turn down private and reserved addresses. This one is given to the loopback device of
/// a network namespace that has no other, so nothing leaves it.
const ADDRESS: &str = "192.88.98.7";

const CERTIFICATES: &str = "cd ..
new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
$new -subj /CN=ours -keyout ca.key -out ca.pem
$new -subj /CN=birds -keyout site.key -out site.pem -CA ca.pem -CAkey ca.key \
    -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:birds.example.com";

/// Serves the page for as long as the command in its arguments runs.
const SERVER: &str = "const fs = require('fs'), [program, ...args] = process.argv.slice(2);
const keys = { key: fs.readFileSync('../site.key'), cert: fs.readFileSync('../site.pem') };
require('https').createServer(keys, (request, reply) => {
    fs.appendFileSync('../fetched', request.url + '\\n');
    reply.setHeader('content-type', 'text/html').end('<p>A heron has two legs.</p>');
}).listen(443, () => {
    require('child_process').spawn(program, args, { stdio: 'inherit' }).on('exit', process.exit);
});";

/// A rehearsal of `script.toml`, in namespaces where the page can be reached.
fn beside_the_page(user: &User, flags: &str) -> Command {
    let run = user.run_command(&format!("--preset review --rehearse ../script.toml {flags}"));
    let (root, mut around) = (&user.site.root, Command::new("bwrap"));
    let own = "--dev-bind / / --unshare-user --uid 0 --cap-add ALL --unshare-net --ro-bind";
    around.args(own.split(' ')).arg(root.join("hosts")).args(["/etc/hosts", "sh", "-c"]);
    around.arg(format!(r#"ip address add {ADDRESS} dev lo && exec node ../server.cjs "$0" "$@""#));
    around.arg(run.get_program()).args(run.get_args()).current_dir(root.join("work"));
    around.env_clear().envs(run.get_envs().filter_map(|(name, value)| Some((name, value?))));
    around.envs(["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"].map(|name| (name, root.join("ca.pem"))));
    around
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn each_cli_fetches_a_page_only_if_it_may() {
    if !enclosed() {
        return;
    }
    // Some tools have the model sum up the page. Gemini's first asks it to fetch the page itself.
    let (sum_up, cannot) = ("{ when = 'two legs', say = 'It has two legs.' },", "{ say = '' },");
    for (id, tool, input, inner_steps) in [
        ("claude-code", "WebFetch", "url = 'PAGE', prompt = 'Legs?'", &[sum_up][..]),
        ("copilot", "web_fetch", "url = 'PAGE'", &[]),
        ("gemini", "web_fetch", "prompt = 'Read PAGE'", &[cannot, sum_up]),
        ("grok", "web_fetch", "url = 'PAGE'", &[]),
        ("opencode", "webfetch", "url = 'PAGE', format = 'markdown'", &[]),
    ] {
        let input = input.replace("PAGE", PAGE);
        let script = |steps: &str| {
            format!("step = [{{ tool = {{ name = '{tool}', input = {{ {input} }} }} }}, {steps}]")
        };
        let fetching = script(&(inner_steps.concat() + "{ when = 'two legs', say = 'Two.' }"));
        let user = User::new(id, &fetching);
        user.shell(CERTIFICATES);
        user.write("server.cjs", SERVER);
        user.write("hosts", &format!("127.0.0.1 localhost\n{ADDRESS} birds.example.com\n"));

        user.write("script.toml", &script("{ say = 'I cannot.' }"));
        let without = result(&mut beside_the_page(&user, "--tolerate denials"));
        assert_eq!(without["answer"], "I cannot.", "{id}: {without}");
        assert!(!user.site.root.join("fetched").exists(), "{id}");

        user.write("script.toml", &fetching);
        let with = result(&mut beside_the_page(&user, "--enable web"));
        assert_eq!(with["answer"], "Two.", "{id}: {with}");
        assert_eq!(user.site.read("fetched"), "/heron\n", "{id}");
    }
}
