//! What turns need of the rest of the harness.

use crate::extensions::Plugins;
use crate::installation::Installation;
use crate::metered::MeteredModels;
use crate::recall::Recall;
use crate::tools::Toolbox;
use std::sync::Arc;

pub(crate) struct TurnServices {
    pub installation: Arc<Installation>,
    pub models: Arc<MeteredModels>,
    pub tools: Arc<Toolbox>,
    pub plugins: Arc<Plugins>,
    pub recall: Arc<Recall>,
}
