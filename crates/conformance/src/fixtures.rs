//! The fixture suite: each stored stream gets its stated verdict, and no grammar passes for another.

use longrein_core::{Provider, Status, Verdict};

use crate::case::{Case, Label, Origin};
use crate::report::{Finding, fail, require, told};
use crate::{Basis, Suite};

impl Suite<'_> {
    /// Judges every case in the provider's fixtures folder. Having none is a failure.
    pub fn fixtures(&mut self) {
        let provider = self.provider;
        let folders = Case::folders(&self.fixtures);
        let root = self.fixtures.clone();
        self.check("fixture/every-format", Basis::Static, || {
            let has_cases =
                |format: &str| folders.iter().any(|at| at.starts_with(root.join(format)));
            let format = provider.profile().formats.iter().find(|format| !has_cases(format));
            require!(
                format.is_none() && !folders.is_empty(),
                "no cases in {}; record some, or add CASE/stdout and CASE/case.toml there",
                root.join(format.unwrap_or(&"")).display()
            );
            Ok(())
        });
        for folder in &folders {
            let case = Case::read(folder);
            let basis = match case.as_ref().map(|case| case.label.origin) {
                Ok(Origin::Recorded) => Basis::Recorded,
                Ok(Origin::Fake) => Basis::Fake,
                Ok(Origin::Synthetic) | Err(_) => Basis::Synthetic,
            };
            let name = format!("fixture/{}", Case::name_of(folder));
            self.check(&name, basis, || check(provider, &case?));
        }
    }
}

fn check(provider: &dyn Provider, case: &Case) -> Finding {
    let formats = provider.profile().formats;
    let read_as = |format: &str| {
        let mut output = case.output.clone();
        output.terms.format = Some(format.to_owned());
        output.judge(provider)
    };
    let supported = formats.contains(&case.grammar.as_str());
    let succeeds = case.label.status == Status::Succeeded;
    if supported {
        require!(succeeds || case.label.reason.is_some(), "name the `reason` in case.toml");
        compare(&case.label, &read_as(&case.grammar)?)?;
    } else if succeeds {
        return fail(format!("{} is no format of the profile, so it cannot succeed", case.grammar));
    } else if let (Some(reason), Some(format)) = (case.label.reason, formats.first()) {
        let verdict = read_as(format)?;
        require!(verdict.reason() == Some(reason), "expected {reason}, but it {}", told(&verdict));
    }
    // A failing stream can be the same in two formats, as an empty one is.
    for format in formats.iter().filter(|at| **at != case.grammar && (succeeds || !supported)) {
        let verdict = read_as(format)?;
        require!(verdict.answer().is_none(), "read as {format}, it {}", told(&verdict));
    }
    Ok(())
}

fn compare(label: &Label, verdict: &Verdict) -> Finding {
    require!(
        (verdict.status(), verdict.reason(), verdict.answer())
            == (label.status, label.reason, label.answer.as_deref()),
        "expected {}, but it {}",
        label.reason.map_or_else(|| format!("{:?}", label.answer), |reason| reason.to_string()),
        told(verdict)
    );
    if let Some(text) = &label.detail {
        let says_it = verdict.result().is_err_and(|problem| problem.detail.contains(text));
        require!(says_it, "the detail should hold {text:?}, but it {}", told(verdict));
    }
    require!(verdict.drift == label.drift, "unexpected drift: {:?}", verdict.drift);
    let (stated, found) =
        (serde_json::to_value(label.usage)?, serde_json::to_value(verdict.usage)?);
    for (figure, value) in stated.as_object().into_iter().flatten() {
        require!(found[figure] == *value, "{figure} should be {value}, not {}", found[figure]);
    }
    Ok(())
}
