//! The rules in force, and their decision on a call.

use crate::analyse::analyse;
use crate::event::Event;
use crate::limits::Undecidable;
use crate::rules::custom::{Custom, Exception};
use crate::rules::packs::{PACKED, Packed};
use crate::rules::{BUILT_IN, BuiltIn, Finding, TRUSTED_BASE, UNDECIDABLE};
use crate::site::Site;
use crate::{Action, Context, Decision, GuardConfig, Level, Match, RuleConfig, ToolCall};

/// Where a rule comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// longrein itself.
    BuiltIn,
    /// The user's `longrein.toml`.
    User,
    /// The repository's `longrein.toml`.
    Repository,
    /// [`Policy::add_rule`].
    Added,
}

/// A configuration that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
#[non_exhaustive]
pub struct PolicyError {
    /// Whose configuration it is.
    pub origin: Origin,
    /// The cause and the fix.
    pub problem: String,
}

/// One rule of a policy.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RuleSummary {
    /// Its name.
    pub id: String,
    /// What a match does.
    pub level: Level,
    /// Where it comes from.
    pub origin: Origin,
    /// What the model is told.
    pub reason: String,
}

/// One example of a rule, tried against that rule.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExampleResult {
    /// The rule's id.
    pub rule: String,
    /// The example.
    pub command: String,
    /// False for a counter-example.
    pub should_match: bool,
    /// Whether the rule did as the example says.
    pub passed: bool,
}

#[derive(Debug, Clone)]
enum Test {
    BuiltIn(&'static BuiltIn),
    Packed(&'static Packed),
    Custom(Box<Custom>),
}

#[derive(Debug, Clone)]
struct Rule {
    summary: RuleSummary,
    test: Test,
    exceptions: Vec<Exception>,
    examples: Vec<(String, bool)>,
}

/// A set of rules. The default is the built-in ones.
#[derive(Debug, Clone)]
pub struct Policy {
    rules: Vec<Rule>,
}

impl Default for Policy {
    fn default() -> Self {
        let rule = |id: &str, level, reason: &str, test| Rule {
            summary: RuleSummary {
                id: id.into(),
                level,
                origin: Origin::BuiltIn,
                reason: reason.into(),
            },
            test,
            exceptions: Vec::new(),
            examples: Vec::new(),
        };
        let coded =
            BUILT_IN.iter().map(|one| rule(one.id, one.level, one.reason, Test::BuiltIn(one)));
        let packed =
            PACKED.iter().map(|one| rule(one.id, Level::Ask, one.reason, Test::Packed(one)));
        Self { rules: coded.chain(packed).collect() }
    }
}

impl Policy {
    /// The built-in rules as the user adjusts them, with those that the repository adds.
    ///
    /// Anyone who can commit writes the repository's file, so its loosening anything is an error.
    pub fn new(user: &GuardConfig, repository: &GuardConfig) -> Result<Self, PolicyError> {
        let mut policy = Self::default();
        for (config, origin) in [(user, Origin::User), (repository, Origin::Repository)] {
            policy.configure(config, origin).map_err(|problem| PolicyError { origin, problem })?;
        }
        Ok(policy)
    }

    /// Adds a rule, which is checked after all the others and so can only tighten.
    pub fn add_rule(&mut self, rule: RuleConfig) -> Result<(), PolicyError> {
        self.add(&rule, Origin::Added)
            .map_err(|problem| PolicyError { origin: Origin::Added, problem })
    }

    /// Every rule, in the order of checking, including those that are off.
    pub fn rules(&self) -> Vec<RuleSummary> {
        self.rules.iter().map(|rule| rule.summary.clone()).collect()
    }

    /// Decides a call. The strictest match wins, and among equals the earliest rule.
    ///
    /// A call that cannot be analysed in full is at least an ask, by the rule `undecidable`.
    pub fn decide(&self, call: &ToolCall, context: &Context) -> Decision {
        let (findings, problem) = find(&self.rules, call, context);
        let mut decision = Decision::default();
        let mut strongest = (Action::Allow, false);
        for (Rule { summary, .. }, finding) in self.rules.iter().zip(findings) {
            let Some(finding) = finding else { continue };
            let found = Match {
                rule: summary.id.clone(),
                reason: format!("{} {}", finding.what, summary.reason),
            };
            let action = match summary.level.min(finding.at_most) {
                Level::Off => continue,
                Level::Log => {
                    decision.logged.push(found);
                    continue;
                }
                Level::Ask => Action::Ask,
                Level::Deny => Action::Deny,
            };
            if (action, !finding.incidental) > strongest {
                strongest = (action, !finding.incidental);
                (decision.action, decision.cause) = (action, Some(found));
            }
        }
        if let (Action::Allow, Some(problem)) = (decision.action, problem) {
            decision.action = Action::Ask;
            decision.cause = Some(Match { rule: UNDECIDABLE.into(), reason: problem.to_string() });
            decision.not_shell = matches!(problem, Undecidable::Syntax(_));
        }
        decision
    }

    /// Tries each rule's examples and counter-examples against that rule alone.
    pub fn check_examples(&self, context: &Context) -> Vec<ExampleResult> {
        let results = self.rules.iter().flat_map(|rule| {
            rule.examples.iter().map(move |(command, should_match)| {
                let (findings, problem) =
                    find(std::slice::from_ref(rule), &ToolCall::shell(command), context);
                ExampleResult {
                    rule: rule.summary.id.clone(),
                    command: command.clone(),
                    should_match: *should_match,
                    passed: problem.is_none() && findings[0].is_some() == *should_match,
                }
            })
        });
        results.collect()
    }

    fn configure(&mut self, config: &GuardConfig, origin: Origin) -> Result<(), String> {
        for rule in &config.rules {
            self.add(rule, origin)?;
        }
        for (id, &level) in &config.levels {
            if level < self.rule(id)?.summary.level {
                self.loosen(id, origin)?;
            }
            self.rule(id)?.summary.level = level;
        }
        for exception in &config.exceptions {
            let id = &exception.rule;
            let exception = Exception::new(exception)
                .map_err(|problem| format!("exception to `{id}`: {problem}"))?;
            self.loosen(id, origin)?.exceptions.push(exception);
        }
        Ok(())
    }

    fn rule(&mut self, id: &str) -> Result<&mut Rule, String> {
        let Some(at) = self.rules.iter().rposition(|rule| rule.summary.id == id) else {
            let known: Vec<&str> = self.rules.iter().map(|rule| rule.summary.id.as_str()).collect();
            return Err(format!("there is no rule `{id}`; the rules are {}", known.join(", ")));
        };
        Ok(&mut self.rules[at])
    }

    /// The rule `id`, if a configuration from `origin` may loosen it.
    fn loosen(&mut self, id: &str, origin: Origin) -> Result<&mut Rule, String> {
        let rule = self.rule(id)?;
        if id == TRUSTED_BASE {
            return Err(format!("`{id}` always denies; remove its level or exception"));
        }
        if origin != Origin::User && rule.summary.origin != origin {
            return Err(format!(
                "a repository's file cannot loosen `{id}`; move this to your own longrein.toml"
            ));
        }
        Ok(rule)
    }

    fn add(&mut self, rule: &RuleConfig, origin: Origin) -> Result<(), String> {
        let id = &rule.id;
        if id.is_empty() || id.contains(|c: char| c.is_whitespace() || c.is_control()) {
            return Err(format!("rule id {id:?} must be one word, such as `no-terraform-destroy`"));
        }
        // A pack may be newer than a user's rule of the same id. Both apply, and the id names theirs.
        let taken = |rule: &Rule| rule.summary.id == *id && !matches!(rule.test, Test::Packed(_));
        if id == UNDECIDABLE || self.rules.iter().any(taken) {
            return Err(format!("there is already a rule `{id}`; give this one another id"));
        }
        if rule.reason.trim().is_empty() {
            return Err(format!("rule `{id}`: give it a `reason` that says what to do instead"));
        }
        let test = Custom::new(rule).map_err(|problem| format!("rule `{id}`: {problem}"))?;
        let examples = [(&rule.examples, true), (&rule.counter_examples, false)];
        self.rules.push(Rule {
            summary: RuleSummary {
                id: id.clone(),
                level: rule.level,
                origin,
                reason: rule.reason.clone(),
            },
            test: Test::Custom(Box::new(test)),
            exceptions: Vec::new(),
            examples: examples
                .iter()
                .flat_map(|(all, expect)| all.iter().map(|one| (one.clone(), *expect)))
                .collect(),
        });
        Ok(())
    }
}

/// Each rule's strongest finding, and why the analysis is incomplete if it is.
fn find(
    rules: &[Rule],
    call: &ToolCall,
    context: &Context,
) -> (Vec<Option<Finding>>, Option<Undecidable>) {
    let site = Site::new(context);
    let mut findings: Vec<Option<Finding>> = rules.iter().map(|_| None).collect();
    let strength = |finding: &Finding| (finding.at_most, !finding.incidental);
    let problem = analyse(call, &site, &mut |event, command| {
        let place = if let Event::File(place, _) = event { Some(place) } else { None };
        for (rule, best) in rules.iter().zip(&mut findings) {
            let found = match &rule.test {
                Test::BuiltIn(rule) => (rule.check)(event, &site),
                Test::Packed(rule) => rule.check(event, &site),
                Test::Custom(rule) => rule.check(event, &site),
            };
            if found.as_ref().map(strength) > best.as_ref().map(strength)
                && !rule.exceptions.iter().any(|exception| exception.excuses(command, place, &site))
            {
                *best = found;
            }
        }
    });
    (findings, problem)
}
