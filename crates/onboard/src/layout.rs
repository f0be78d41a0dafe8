//! Where each CLI keeps what onboarding writes. The real binaries were run against these places;
//! status lines follow each CLI's own help or guide.

use std::path::PathBuf;

use longrein_guard::Site;
use longrein_hooks::{Dialect, Root};

use crate::entries::Extras;
use crate::owned::AgentForm;
use crate::{Error, Runners};

/// `None` is a part that the CLI lacks.
pub(crate) struct Layout {
    pub(crate) dialect: Dialect,
    pub(crate) hooks: Hooks,
    pub(crate) mcp: Option<PathBuf>,
    pub(crate) mcp_extras: Extras,
    pub(crate) marker: Option<String>,
    pub(crate) status: Option<PathBuf>,
    pub(crate) agents: Option<PathBuf>,
    pub(crate) agent_form: AgentForm,
    pub(crate) skills: Option<PathBuf>,
}

pub(crate) enum Hooks {
    /// Where `hooks install` puts them.
    Usual,
    At(PathBuf),
    None,
}

impl Layout {
    /// The built-in places of the CLI `id`, as the runners file moves them.
    pub(crate) fn of(site: &Site, runners: &Runners, id: &str) -> Result<Self, Error> {
        let dialect = id.parse().ok();
        let mut layout = dialect.and_then(|dialect| Self::built_in(site, dialect));
        if let Some(harness) = runners.get(id) {
            let layout = layout.get_or_insert_with(|| Self::bare(dialect));
            if let Some(config) = &harness.config {
                layout.status = match layout.status == layout.mcp {
                    true => layout.status.as_ref().map(|_| config.clone()),
                    false => layout.status.take(),
                };
                layout.mcp = Some(config.clone());
            }
            if let Some(hooks) = &harness.hooks {
                layout.hooks = Hooks::At(hooks.clone());
            }
            layout.dialect = harness.dialect().map_err(Error::Invalid)?.unwrap_or(layout.dialect);
            layout.marker = harness.marker.clone();
            layout.agents = harness.agents.clone().or(layout.agents.take());
            layout.skills = harness.skills.clone().or(layout.skills.take());
        }
        layout.ok_or_else(|| {
            let file = runners.path().display();
            let hint = match (dialect, id.eq_ignore_ascii_case("warp")) {
                (Some(cli), _) => {
                    format!("{cli} has only hooks here (see `longrein hooks install`)")
                }
                (_, true) => {
                    "Warp has no hooks and no place that longrein knows for the rest".into()
                }
                _ => format!("no CLI {id:?}"),
            };
            let known = Dialect::listed(|vendor| vendor.extensions.is_some());
            Error::Invalid(format!("{hint}; use one of {known}, or describe it in {file}"))
        })
    }

    fn bare(dialect: Option<Dialect>) -> Self {
        Self {
            dialect: dialect.unwrap_or(Dialect::ClaudeCode),
            hooks: dialect.map_or(Hooks::None, |_| Hooks::Usual),
            mcp: None,
            mcp_extras: &[],
            marker: None,
            status: None,
            agents: None,
            agent_form: AgentForm::Markdown("md", ""),
            skills: None,
        }
    }

    fn built_in(site: &Site, dialect: Dialect) -> Option<Self> {
        let known = dialect.vendor().extensions.as_ref()?;
        let within = |name| site.locate(dialect, (Root::Cli, name));
        let moved = dialect.folder_variable().is_some_and(|(variable, _)| {
            site.variables.iter().any(|(name, value)| name == variable && !value.is_empty())
        });
        let in_home = known.servers_in_home && !moved;
        Some(Self {
            mcp: Some(if in_home { site.home.join(known.servers) } else { within(known.servers) }),
            mcp_extras: known.server_lists,
            status: known.status_line.map(within),
            agents: Some(within("agents")),
            agent_form: match known.agent_extension {
                "toml" => AgentForm::Toml,
                extension => AgentForm::Markdown(extension, known.agent_header),
            },
            skills: Some(within("skills")),
            ..Self::bare(Some(dialect))
        })
    }
}
