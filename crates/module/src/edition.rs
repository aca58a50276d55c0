//! One revision of a module, without what would reach outside the test.

use tfconform_core::error::Error;
use tfconform_core::input::source::Source;
use tfconform_core::modules::mock::Mock;
use tfconform_core::scenario::Wanted;
use tfconform_core::spec::ProviderName;

use crate::code::{self, Hook};
use crate::copy::Copied;
use crate::tree::Tree;
use crate::variables::{Variables, variables};
use crate::{Request, all_or_errors, connection, mocks, providers, refusals, versions};

#[derive(Debug)]
pub(crate) struct Edition {
    pub tree: Tree,
    /// Before anything was taken out of it.
    pub as_written: Tree,
    /// Without those that only served the connection.
    pub variables: Variables,
    /// Those that really run, in order of first use.
    pub providers: Vec<ProviderName>,
    pub wanted: Vec<Wanted>,
    pub mocks: Vec<Mock>,
    pub hooks: Vec<Hook>,
    /// It is made once the inputs are known, since they may name files.
    pub copy: Copied,
}

impl Edition {
    pub fn read(source: &dyn Source, request: &Request) -> Result<Self, Error> {
        let mut as_written = Tree::read(source, request)?;
        crate::mocks::fill_stand_ins(&mut as_written, &request.mocks)?;
        let mut tree = as_written.clone();
        connection::cut(&mut tree, request);
        let (hooks, mut errors) = if request.allow_code { Default::default() } else { code::disarm(&mut tree) };
        let mocks = mocks::of(source, &mut tree, &as_written, request)?;
        errors.extend(refusals::of(&tree, request));
        errors.extend(providers::second_cluster(&as_written, request));
        all_or_errors(errors)?;

        let mut providers: Vec<ProviderName> = Vec::new();
        for (_, name) in tree.folders.values().flat_map(|folder| folder.config().providers()) {
            if !providers::is_mocked(&name, request) && providers.iter().all(|known| known.as_str() != name) {
                providers.push(name.parse()?);
            }
        }
        let wanted = versions::wanted(source, &as_written, &providers)?;
        let variables = variables(&tree);
        Ok(Self { tree, as_written, variables, providers, wanted, mocks, hooks, copy: Copied::default() })
    }
}
