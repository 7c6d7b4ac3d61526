//! Every operation's arguments. The JSON Schemas come from these types, and the model reads their comments.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Deserialize, JsonSchema)]
#[serde(
    rename_all = "snake_case",
    rename_all_fields = "camelCase",
    deny_unknown_fields
)]
pub enum Agents {
    /// Start up to 8 sub-agents, and go on working. Gives a jobId.
    SpawnAgent {
        tasks: Vec<Task>,
        /// Seconds for each; 600 unless you give fewer.
        timeout: Option<f64>,
    },
    /// Start one sub-agent, and wait for its conclusion.
    Subagent {
        /// A role, such as planner, worker or reviewer, or the name of an agent.
        agent: String,
        task: String,
    },
    /// Each sub-agent's state, and the conclusions that you have not had yet.
    CheckAgentResults {
        job_id: Option<String>,
        /// Wait until they have all ended.
        #[serde(default)]
        wait: bool,
        /// Seconds to wait at most; 300 unless given.
        timeout: Option<f64>,
    },
    /// A sub-agent's own words and calls, or its whole diff.
    ReadAgentOutput {
        job_id: Option<String>,
        task_id: String,
        #[serde(default)]
        diff: bool,
        /// The character to begin at.
        #[serde(default)]
        cursor: usize,
    },
    /// Steer sub-agents that are still at work.
    SendAgentMessage {
        /// A task's id, a jobId, or `broadcast`.
        to: String,
        payload: String,
    },
    /// Stop sub-agents, apply what one changed, or manage saves.
    ControlAgent {
        action: Control,
        job_id: Option<String>,
        task_id: Option<String>,
        save_id: Option<String>,
    },
    /// For a sub-agent only: report a milestone, or that you cannot finish.
    UpdateAgentTask(Update),
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Task {
    /// A short name, unique in this call.
    pub id: Option<String>,
    /// All that it needs to know. It sees nothing of your conversation.
    pub prompt: String,
    /// Whose instructions it gets: planner, worker, reviewer, doc-writer, or one of the user's.
    pub role: Option<String>,
    /// Another configured agent than yours.
    pub agent: Option<String>,
    /// L0 is fast, L1 usual and L2 strong.
    pub tier: Option<String>,
    /// Files of the project that it should read first.
    #[serde(default)]
    pub context: Vec<String>,
    /// Absent: `plan` for a planner or reviewer, and else your own.
    pub phase: Option<Phase>,
    /// The saveId of a sub-agent whose work it takes up.
    pub resume_from: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Chat,
    Plan,
    Work,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Control {
    Status,
    Kill,
    Apply,
    ListSaves,
    DeleteSave,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Update {
    pub status: Option<TaskStatus>,
    /// From 0 to 100.
    pub progress: Option<u8>,
    pub current_step: Option<String>,
    pub note: Option<String>,
    /// What you have found so far. It is kept if your time runs out.
    pub conclusion: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    Running,
    Completed,
    Blocked,
    Failed,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Mcp {
    /// With no server, list the servers. With one, list or fetch what it offers.
    McpDiscover {
        server: Option<String>,
        /// `tools` unless given.
        action: Option<Discover>,
        /// The tool's or prompt's name, or the resource's URI.
        name: Option<String>,
        /// A prompt's arguments.
        #[serde(default)]
        arguments: Map<String, Value>,
    },
    /// Call a server's tool.
    McpCall {
        server: String,
        tool: String,
        #[serde(default)]
        arguments: Map<String, Value>,
    },
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Discover {
    Tools,
    Tool,
    Prompts,
    Prompt,
    Resources,
    Resource,
}

#[derive(Deserialize, JsonSchema)]
#[serde(
    rename_all = "snake_case",
    rename_all_fields = "camelCase",
    deny_unknown_fields
)]
pub enum Browser {
    /// A page as Markdown, after its scripts have run.
    #[serde(rename = "browser_read")]
    Read {
        /// Needed for `headless`. `active` never navigates.
        url: Option<String>,
        #[serde(default)]
        mode: Mode,
        tab_id: Option<String>,
        /// Seconds to wait after it has loaded, up to 30, for a page that fills in late.
        #[serde(default)]
        wait: u8,
        /// 16000 unless you give fewer.
        max_chars: Option<usize>,
        #[serde(default)]
        offset: usize,
    },
    /// The tabs of the user's Chrome. A tab keeps its id while it is open.
    ChromeTabs {},
    /// A tab's accessibility tree: the roles and names that chrome_act can aim at.
    ChromeTree { tab_id: Option<String> },
    /// Do one thing in a tab of the user's Chrome.
    ChromeAct(Act),
    /// A picture of what a tab shows.
    ChromeScreenshot { tab_id: Option<String> },
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Headless,
    Active,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Act {
    pub action: Action,
    pub tab_id: Option<String>,
    /// CSS. Or give `role` and `name`.
    pub selector: Option<String>,
    pub role: Option<String>,
    pub name: Option<String>,
    /// Which of several that match, from 0.
    pub index: Option<usize>,
    /// For `type`: replaces what the field holds.
    pub text: Option<String>,
    /// For `press_key`: Enter, Tab, Escape, ArrowDown, a, and so on.
    pub key: Option<String>,
    pub url: Option<String>,
    /// Pixels down; 500 unless given.
    pub scroll_delta: Option<i32>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Click,
    Type,
    PressKey,
    Scroll,
    Navigate,
    Wait,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub enum Notes {
    /// Keep a note of at most 300 characters.
    #[serde(rename = "attention_add")]
    Add {
        content: String,
        /// It stays when the others are cleared.
        #[serde(default)]
        sticky: bool,
    },
    /// The notes, numbered.
    #[serde(rename = "attention_list")]
    List {},
    /// Remove one of your notes, or all of them that are not sticky.
    #[serde(rename = "attention_clear")]
    Clear { number: Option<usize> },
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub enum Goal {
    /// Begin the one goal that you are working towards.
    #[serde(rename = "work_goal_start")]
    Start { goal: String, title: Option<String> },
    /// The goal, and how it ended if it has.
    #[serde(rename = "work_goal_status")]
    Status {},
    /// The calls that devdeck allowed or refused since the goal began.
    #[serde(rename = "work_goal_log")]
    Log {
        /// The latest 20 unless given.
        limit: Option<usize>,
    },
    /// End the goal as reached.
    #[serde(rename = "work_goal_finish")]
    Finish { summary: String },
    /// Give the goal up.
    #[serde(rename = "work_goal_abort")]
    Abort { reason: String },
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Model {
    /// Go on with a tier's model. With no tier, list the tiers.
    SwitchModel { tier: Option<String> },
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Session {
    /// Your role, rights, model, window and usage, and the project's branch and commands.
    SessionContext {},
    /// A later page of a result that was cut.
    ReadMore { result: usize, offset: usize },
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum CoChange {
    /// The files that usually change with these, best first.
    Related {
        /// Files or folders. Absent: all that has changed.
        #[serde(default)]
        paths: Vec<String>,
        /// Give only tests.
        #[serde(default)]
        tests: bool,
    },
}
