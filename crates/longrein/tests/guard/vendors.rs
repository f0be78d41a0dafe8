//! A CLI's profile and its hook dialect stand in two crates, and must tell the same.

use longrein_hooks::Dialect;

#[test]
fn a_profile_agrees_with_the_dialect_of_its_name() {
    let providers = longrein::providers();
    for &dialect in Dialect::ALL {
        let Ok(provider) = providers.get(dialect.id()) else { continue };
        let (profile, vendor) = (provider.profile(), dialect.vendor());
        assert_eq!(profile.hook_dialect, Some(dialect.id()));
        assert!(profile.binaries.contains(&vendor.program), "{dialect}");
        assert_eq!(profile.rehearsing.is_some(), vendor.rehearsable, "{dialect}");
        if let Some((variable, _)) = dialect.folder_variable() {
            assert!(profile.variables.contains(&variable), "{dialect} would lose {variable}");
        }
    }
}
