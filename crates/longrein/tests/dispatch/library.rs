use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use longrein::dispatch::Places;
use longrein::{Dispatcher, Request};

use crate::site::{Site, enclosed, sleepers};

#[tokio::test]
async fn many_runs_share_a_process_and_leave_its_other_children_alone() {
    if !enclosed() {
        return;
    }
    let site = Site::new(
        r#"setsid sleep 600 & grep -q hang "$brief" && sleep 600; say "$(cat "$brief")"; end"#,
    );
    let dispatcher = Dispatcher::new(Places::under(site.root.join("longrein")), site.env());
    let grok = Arc::clone(longrein::providers().get("grok").unwrap());
    let mut ended = Command::new("sh").args(["-c", "exit 7"]).spawn().unwrap();
    let mut living = Command::new("sleep").arg("600").spawn().unwrap();

    let start = |brief: String| {
        let mut request =
            Request::new("m".parse().unwrap(), brief.parse().unwrap(), site.root.join("work"));
        request.waivers.unqualified = true;
        let (dispatcher, grok) = (dispatcher.clone(), Arc::clone(&grok));
        tokio::spawn(async move { dispatcher.run(&*grok, request).await })
    };
    let hanging = start("hang".into());
    let runs: Vec<_> = (0..30).map(|number| start(number.to_string())).collect();
    for (number, run) in runs.into_iter().enumerate() {
        assert_eq!(run.await.unwrap().result(), Ok(number.to_string().as_str()));
    }
    while sleepers() < 3 {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    hanging.abort();
    assert!(hanging.await.unwrap_err().is_cancelled());

    assert_eq!((sleepers(), ended.wait().unwrap().code()), (1, Some(7)));
    assert!(living.try_wait().unwrap().is_none());
    living.kill().and_then(|()| living.wait()).unwrap();
}

#[tokio::test]
async fn a_handle_streams_events_and_cancels() {
    if !enclosed() {
        return;
    }
    let site = Site::new("say thinking; sleep 600");
    let dispatcher = Dispatcher::new(Places::under(site.root.join("longrein")), site.env());
    let request = Request::builder("m", "Think.").cwd(site.root.join("work")).allow_unqualified();
    let mut run = dispatcher.start(Arc::new(longrein::Grok), request.build().unwrap());
    while !matches!(run.next_event().await.unwrap(), longrein::Event::Text { .. }) {}
    run.cancel();
    let id = run.id().clone();
    assert_eq!(run.verdict().await.reason(), Some(longrein::Reason::Interrupted));
    assert!(dispatcher.record(&id).unwrap().verdict().is_some() && sleepers() == 0);
}

#[test]
fn an_error_has_its_source() {
    let mut options = longrein::dispatch::Options::default();
    options.model = Some("m".into());
    options.brief = Some("/no/such/brief".into());
    let problem = options.request(&longrein::Grok).unwrap_err();
    let source = std::error::Error::source(&problem).unwrap().downcast_ref::<std::io::Error>();
    assert_eq!(source.unwrap().kind(), std::io::ErrorKind::NotFound);
}

#[tokio::test]
async fn a_session_takes_turns_until_a_failure_that_no_turn_can_mend() {
    let site = Site::new(
        r#"case $(tail -n 1 "$brief") in *Crash*) exit 3 ;; *Make*) touch made ;; esac; say Done.; end"#,
    );
    let dispatcher = Dispatcher::new(Places::under(site.root.join("longrein")), site.env());
    let grok = Arc::clone(longrein::providers().get("grok").unwrap());
    let mut request =
        Request::new("m".parse().unwrap(), "Look.".parse().unwrap(), site.root.join("work"));
    request.waivers.unqualified = true;
    request.sandbox = "workspace-write".parse().unwrap();
    request.require_changes = true;

    let mut session = dispatcher.open(&*grok, request, std::future::pending()).await.unwrap();
    assert_eq!(session.next_brief().unwrap().as_str(), "Look.");
    let mut reasons = Vec::new();
    for brief in ["Look.", "Make it.", "Crash.", "Make it."] {
        let verdict = session.turn(brief.parse().unwrap(), |_| {}).await;
        reasons.push(verdict.reason().map_or("none", |reason| reason.name()));
    }
    assert_eq!(reasons, ["no_changes", "none", "nonzero_exit", "nonzero_exit"]);
    let id = session.id().clone();
    let verdict = session.close().await;
    assert_eq!(
        (verdict.rounds.len(), verdict.changed_files.as_deref()),
        (3, Some(&["made".to_owned()][..]))
    );
    assert_eq!(dispatcher.record(&id).unwrap().verdict(), Some(&verdict));
}
