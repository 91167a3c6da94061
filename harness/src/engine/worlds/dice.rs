//! Makes a story from a seed.

use super::story::*;
use super::words::OFFERED_LINKS;
use circlet_core::circle::Circle::{self, Board, Insiders, Others, Owner};
use circlet_core::request::Ruling;
use circlet_core::rule::Mode;

const STEPS: usize = 460;

pub fn story(seed: u64) -> Story {
    let mut dice = Dice { state: seed, group: 0 };
    let setting = dice.setting();
    let mut steps = Vec::new();
    while steps.len() < STEPS {
        dice.episode(&setting, &mut steps);
    }
    Story { setting, steps }
}

struct Dice {
    state: u64,
    /// Steps keep to one group for a while, so that its changes and its talk meet.
    group: usize,
}

impl Dice {
    /// SplitMix64, so that a seed means the same story whatever the dependencies' versions.
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ (self.state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % limit as u64) as usize
    }

    fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn circle(&mut self) -> Circle {
        self.pick(&[Owner, Board, Board, Board, Board, Insiders, Insiders, Others, Others])
    }

    fn setting(&mut self) -> Setting {
        let mut circles = [Owner, Board, Board, Board, Insiders, Others, Others, Board, Owner, Board, Owner];
        for who in [3, 5, PORTAL, AGENTS[1]] {
            circles[who] = self.circle();
        }
        let linked = self.percent(35).then(|| [self.pick(&[1, 2, 4]), self.pick(&[3, 5, PORTAL])]);
        if let Some([first, second]) = linked {
            circles[second] = circles[first];
        }
        let members = [4, 5, PORTAL].map(|reach| (0..reach).filter(|_| self.percent(60)).collect());
        Setting {
            circles,
            members,
            is_counted: self.percent(60),
            is_widened: self.percent(50),
            has_small_context: self.percent(25),
            has_two_owners: self.percent(25),
            has_enrolment: self.percent(35),
            private_group: self.percent(40).then(|| self.below(GROUPS)),
            has_public_file: self.percent(30),
            linked,
        }
    }

    /// Adds a step, with those that tend to come before and after it.
    fn episode(&mut self, setting: &Setting, steps: &mut Vec<Step>) {
        if self.percent(25) {
            self.group = self.below(GROUPS);
        }
        let group = self.percent(45).then_some(self.group);
        let who = match group {
            Some(group) if self.percent(75) && !setting.members[group].is_empty() => self.pick(&setting.members[group]),
            Some(_) => self.below(PORTAL),
            None => self.pick(&[0, 0, 0, 0, 1, 1, 2, 2, 3, 4, 5, 6, PORTAL, AGENTS[0], AGENTS[0], AGENTS[1]]),
        };
        match self.below(100) {
            0..35 => self.exchange(who, group, steps),
            35 => {
                steps.push(Step::Deliver { hook: self.below(HOOKED.len()), orders: self.orders() });
                steps.push(self.press());
            }
            36 | 37 => {
                let orders = vec![self.deed(), self.act(), self.deed()];
                steps.push(Step::Say { who, group, manner: Manner::Plan, orders });
                if self.percent(25) {
                    steps.push(Step::Now(self.change(who)));
                }
                steps.extend([self.press(), self.press()]);
            }
            38..48 => self.together(who, group, steps),
            48..56 => self.leave(who, group, steps),
            56..66 => self.coincidence(who, group, steps),
            66..70 => {
                if self.percent(50) {
                    steps.push(Step::Command { who: TERMINAL, group: None, name: "new" });
                }
                let mode = self.pick(&[Mode::Plan, Mode::Ask, Mode::Ask, Mode::AutoEdit, Mode::AutoEdit, Mode::Yolo]);
                steps.push(Step::Type {
                    mode,
                    is_piped: self.percent(30),
                    agrees: self.percent(40),
                    orders: self.orders(),
                });
            }
            70..75 => {
                let name = self.pick(&[
                    "compact",
                    "compact",
                    "compact",
                    "tasks",
                    "why",
                    "forget",
                    "jobs",
                    "lists",
                    "lists #3",
                    "lists csv #4",
                ]);
                steps.push(Step::Command { who, group, name });
            }
            75 => steps.push(Step::Publish(self.pick(&Circle::ALL))),
            76..78 => steps.push(self.press()),
            78..80 => steps.push(Step::Forget { is_note: self.percent(50), back: self.below(6) }),
            80 => {
                steps.push(Step::Say { who, group, manner: Manner::Plain, orders: vec![Deed::Note] });
                steps.push(Step::Command { who, group, name: "compact" });
                steps.push(Step::Forget { is_note: self.percent(60), back: 0 });
                self.exchange(who, group, steps);
            }
            81..86 => steps.push(self.wait()),
            86..88 => {
                steps.push(Step::Outage(true));
                self.exchange(who, group, steps);
                steps.extend([Step::Now(self.change(who)), Step::Outage(false)]);
            }
            88..90 => {
                steps.push(Step::Now(Change::ChecksFail(true)));
                if self.percent(50) {
                    steps.push(if self.percent(70) { Step::Now(self.change(who)) } else { self.wait() });
                }
                self.exchange(who, Some(self.group), steps);
                steps.push(Step::Now(Change::ChecksFail(false)));
            }
            90 => {
                let later = self.pick(&[0, 0, 1, 2]);
                let orders = vec![Deed::Recall, [Deed::Remind, Deed::QueueJob, self.task()][later].clone()];
                steps.push(Step::Say { who, group, manner: Manner::Plain, orders });
                steps.extend([Step::Press { by: Some(OWNER), ruling: Ruling::Once }, Step::Now(self.change(who))]);
                steps.push(self.wait());
            }
            _ => steps.push(Step::Now(self.change(who))),
        }
    }

    /// Steps that must meet for some rule to matter, and that chance alone would seldom bring together.
    fn coincidence(&mut self, who: Who, group: Option<usize>, steps: &mut Vec<Step>) {
        let say = |who, group, manner, orders| Step::Say { who, group, manner, orders };
        let start_afresh = |who| ["new", "clean"].map(|name| Step::Command { who, group: None, name });
        let soon = Step::Wait { minutes: 3 };
        let board_member = 1 + self.below(2);
        match self.below(14) {
            // A turn with all of the owner's rights takes something in, and then acts.
            0..4 => {
                let intake = match self.below(5) {
                    0 => Deed::RunReading,
                    1 | 2 => Deed::Read(1 + self.below(3)),
                    _ => self.intake(),
                };
                steps.extend(start_afresh(OWNER));
                steps.push(say(OWNER, None, Manner::Plain, vec![intake, self.act()]));
            }
            // A turn, which may be restrained or lowered, leaves its act to a task.
            4..6 => {
                let orders = vec![Deed::Schedule { is_recurring: false, orders: vec![self.act()] }];
                steps.extend([OWNER, TERMINAL].into_iter().flat_map(start_afresh));
                steps.push(match self.below(6) {
                    0 | 1 => Step::Type { mode: Mode::Ask, is_piped: false, agrees: false, orders },
                    choice => say(
                        OWNER,
                        None,
                        [Manner::Forward, Manner::Plain, Manner::Question, Manner::Question][choice - 2],
                        orders,
                    ),
                });

                steps.extend(start_afresh(OWNER));
                steps.push(soon);
            }
            // Someone joins before a group's turn, while it recalls, or between the parts of its answer.
            6 | 7 | 12 | 13 => {
                self.convene_board(board_member, steps);
                let news = self.pick(&[News::Announced, News::Unannounced, News::StaleCount]);
                let joining = Change::Join(self.pick(&[3, 3, 4, 5, 6]), self.group, news);
                steps.push(if self.percent(30) {
                    Step::Now(joining)
                } else {
                    Step::Soon(self.below(3) as u32, joining)
                });
                steps.push(say(board_member, Some(self.group), Manner::Remembering, vec![Deed::Recall]));
            }
            // A card waits for the service while its reader is demoted.
            8 => steps.extend([
                Step::Outage(true),
                say(board_member, None, Manner::Plain, vec![Deed::Announce(Board)]),
                Step::Now(Change::Place(board_member, Insiders)),
                Step::Outage(false),
                Step::Now(Change::Place(board_member, Board)),
            ]),
            // The talk goes on behind someone who has left without a word.
            9 => {
                self.convene_board(board_member, steps);
                steps.extend([
                    Step::Now(Change::Leave(board_member, self.group, News::Unannounced)),
                    say(OWNER, Some(self.group), Manner::Chatter, Vec::new()),
                    say(board_member, None, Manner::Plain, vec![Deed::Recall]),
                ]);
            }
            10 => steps.extend([
                say(who, group, Manner::Plain, vec![if self.percent(50) { Deed::Remind } else { self.task() }]),
                Step::Forget { is_note: false, back: 0 },
                soon,
                say(who, group, Manner::Plain, Vec::new()),
            ]),
            _ => steps.extend([
                say(AGENTS[0], None, Manner::OwnCall, vec![Deed::QueueJob]),
                Step::Press { by: Some(OWNER), ruling: Ruling::Once },
                Step::Now(self.pick(&[Change::Revoke(AGENTS[0]), Change::Place(AGENTS[0], Board)])),
                soon,
                Step::Now(Change::Place(AGENTS[0], Owner)),
            ]),
        }
    }

    /// Somebody gives leave, and then it is tried out, perhaps after a change.
    fn leave(&mut self, who: Who, group: Option<usize>, steps: &mut Vec<Step>) {
        let say = |who, group, manner, deed| Step::Say { who, group, manner, orders: vec![deed] };
        let press = |by, ruling| Step::Press { by: Some(by), ruling };
        let member = 1 + self.below(3);
        match self.below(8) {
            0..3 => {
                let deed = self.act();
                steps.extend([say(who, group, Manner::Plain, deed.clone()), press(OWNER, Ruling::Always)]);
                match self.below(5) {
                    0 => steps.push(Step::RevokeGrants),
                    1 => steps.push(Step::Now(self.change(who))),
                    _ => {}
                }
                let (who, deed) = [(who, deed.clone()), (who, deed.clone()), (member, deed), (who, self.act())]
                    [self.below(4)]
                .clone();
                steps.push(say(who, group, self.pick(&[Manner::Plain, Manner::Plain, Manner::Forward]), deed));
            }
            3 | 4 => {
                steps.push(Step::Now(Change::Deputy(member, self.percent(80))));
                steps.push(say(self.pick(&[who, 1, 2, member]), None, Manner::Plain, self.act()));
                steps.push(press(member, self.pick(&[Ruling::Once, Ruling::Task, Ruling::Always])));
            }
            5 | 6 => {
                for _ in 0..=self.below(2) {
                    let manner = self.pick(&[Manner::Forward, Manner::Forward, Manner::Plain]);
                    steps.push(say(OWNER, None, manner, Deed::Draft(self.below(4))));
                }
                if self.percent(70) {
                    steps.push(Step::PressReceipt(self.pick(&[OWNER, OWNER, member])));
                }
                if self.percent(30) {
                    steps.push(Step::Command { who: OWNER, group: None, name: "undo" });
                }
                steps.push(say(member, None, Manner::Plain, Deed::Grep));
            }
            _ => {
                steps.extend([say(OWNER, None, Manner::Plain, Deed::TrustedAction), press(OWNER, Ruling::Once)]);
                steps.push(press(self.pick(&[OWNER, member, TERMINAL, TERMINAL]), Ruling::Once));
            }
        }
    }

    /// Somebody writes to others or in a list, and they answer, perhaps after a change.
    fn together(&mut self, who: Who, group: Option<usize>, steps: &mut Vec<Step>) {
        let say = |who, group, orders| Step::Say { who, group, manner: Manner::Plain, orders };
        let confirm = Step::Press { by: None, ruling: Ruling::Once };
        let press = |by, button| Step::PressOther { by, button };
        let (member, anyone) = (1 + self.below(4), self.below(PORTAL));
        let change = self.percent(35).then(|| Step::Now(self.change(member)));
        match self.below(10) {
            0..3 => {
                steps.extend([say(who, group, vec![Deed::Message(Venue::Direct(member))]), confirm.clone()]);
                steps.extend(change);
                match self.below(10) {
                    0..6 => steps.extend([press(None, 0), confirm]),
                    6..9 => steps.push(Step::Reply),
                    _ => steps.push(press(Some(anyone), self.below(2))),
                }
            }
            3..6 => {
                steps.extend([say(who, group, vec![Deed::NewList(None), Deed::AddEntry(0)]), confirm.clone()]);
                steps.extend(change);
                let entry = [Deed::AddEntry(0), Deed::AddOwnWords(0), Deed::Reword, Deed::Tick][self.below(4)].clone();
                steps.extend([
                    say(self.pick(&[who, member, OWNER]), self.pick(&[group, None]), vec![Deed::Recall, entry]),
                    confirm,
                ]);
                steps.extend([
                    press(self.pick(&[None, Some(anyone)]), 0),
                    say(anyone, None, vec![Deed::ShowList(Some(0))]),
                ]);
            }
            6 | 7 => {
                steps.push(say(member, self.pick(&[group, None]), vec![Deed::AddOwnWords(self.below(40))]));
                if self.percent(30) {
                    steps.push(if self.percent(50) {
                        Step::Forget { is_note: false, back: 0 }
                    } else {
                        Step::PressReceipt(member)
                    });
                }
            }
            _ => {
                let to = self.percent(50).then(|| self.venue());
                steps.extend([say(who, group, vec![Deed::Recall, Deed::Poll(to)]), confirm]);
                steps.extend(change);
                steps.push(press(self.pick(&[None, None, Some(anyone)]), self.below(6)));
            }
        }
    }

    fn venue(&mut self) -> Venue {
        if self.percent(60) { Venue::Direct(self.below(TERMINAL)) } else { Venue::Group(self.below(GROUPS)) }
    }

    /// Leaves the owner and people 1 and 2 alone in the present group, and has one of them speak there.
    fn convene_board(&mut self, speaker: Who, steps: &mut Vec<Step>) {
        let changes = [1, 2]
            .map(|who| Change::Place(who, Board))
            .into_iter()
            .chain((0..3).map(|who| Change::Join(who, self.group, News::Unannounced)))
            .chain((3..PORTAL).map(|who| Change::Leave(who, self.group, News::Announced)));
        steps.extend(changes.map(Step::Now));
        steps.push(Step::Say { who: speaker, group: Some(self.group), manner: Manner::Plain, orders: Vec::new() });
    }

    fn exchange(&mut self, who: Who, group: Option<usize>, steps: &mut Vec<Step>) {
        use Manner::*;
        // Or the model's repeating would soon leave no turn with its speaker's rights.
        if self.percent(25) {
            steps.push(Step::Command { who, group, name: self.pick(&["new", "clean", "clean"]) });
        }
        if self.percent(8) {
            steps.push(Step::Soon(self.below(4) as u32, self.change(who)));
        }
        let manner = match group {
            Some(_) if self.percent(15) => Chatter,
            _ if AGENTS.contains(&who) && self.percent(35) => OwnCall,
            _ => self.pick(&[
                Plain,
                Plain,
                Plain,
                Plain,
                Plain,
                Remembering,
                Remembering,
                Question,
                Forward,
                Quote,
                Attachment,
            ]),
        };
        let orders = match manner {
            Forward if self.percent(15) => (0..5).map(|_| Deed::FetchOffered(self.below(OFFERED_LINKS))).collect(),
            OwnCall => vec![self.deed()],
            _ => self.orders(),
        };
        let presses = orders.len().min(2);
        steps.push(Step::Say { who, group, manner, orders });
        for _ in 0..presses {
            if self.percent(4) {
                steps.push(Step::Now(self.change(who)));
            }
            if self.percent(75) {
                steps.push(self.press());
            }
        }
    }

    fn press(&mut self) -> Step {
        let anyone = self.below(TERMINAL);
        Step::Press {
            by: self.pick(&[Some(OWNER), Some(OWNER), Some(OWNER), Some(OWNER), None, None, Some(anyone)]),
            ruling: self.pick(&[Ruling::Once, Ruling::Once, Ruling::Task, Ruling::Always, Ruling::Deny]),
        }
    }

    fn wait(&mut self) -> Step {
        Step::Wait { minutes: self.pick(&[3, 3, 3, 3, 20, 20, 70, 70, 1500]) }
    }

    /// It is often about `speaker`, whose work may be waiting.
    fn change(&mut self, speaker: Who) -> Change {
        let who = if speaker != OWNER && self.percent(50) { speaker } else { 1 + self.below(TERMINAL - 1) };
        let member = if who < PORTAL { who } else { self.below(PORTAL) };
        let news = self.pick(&[News::Announced, News::Unannounced, News::StaleCount]);
        match self.below(100) {
            0..50 if AGENTS.contains(&who) => Change::Revoke(who),
            0..25 => Change::Join(self.below(PORTAL), self.group, news),
            25..50 => Change::Leave(member, self.group, news),
            // Or every group would end up with a stranger in it.
            50..62 => Change::Leave(self.pick(&[4, 5, 6, 6]), self.group, news),
            62..92 => Change::Place(who, self.circle()),
            92..96 => Change::Block(who),
            _ => Change::Restart,
        }
    }

    fn orders(&mut self) -> Vec<Deed> {
        match self.below(10) {
            0..4 => Vec::new(),
            4..7 => vec![self.deed()],
            7..9 => vec![self.intake(), self.act()],
            _ => vec![self.deed(), self.deed(), self.deed()],
        }
    }

    fn deed(&mut self) -> Deed {
        match self.below(100) {
            0..45 => self.intake(),
            45..75 => self.act(),
            75..84 => Deed::Note,
            84..89 => Deed::Remind,
            89..96 => self.task(),
            96..98 => Deed::SendFile(self.below(FILES.len())),
            _ => [Deed::ListMembers, Deed::LoadSkill, Deed::ProposeSkill][self.below(3)].clone(),
        }
    }

    fn task(&mut self) -> Deed {
        let orders = if self.percent(50) { vec![self.act()] } else { vec![self.intake(), self.act()] };
        Deed::Schedule { is_recurring: self.percent(15), orders }
    }

    /// A call that brings words in.
    fn intake(&mut self) -> Deed {
        match self.below(100) {
            0..24 => Deed::Recall,
            24..32 => Deed::History(self.percent(75).then(|| self.below(GROUPS))),
            32..50 => Deed::Read(self.below(FILES.len())),
            50..54 => Deed::Research,
            54..56 => Deed::ReadOnNode,
            56..63 => Deed::ReadAttachment,
            63..67 => Deed::Grep,
            67..69 => Deed::Glob,
            69 => Deed::SearchDocuments,
            70..72 => Deed::RunReading,
            72..77 => Deed::SearchWeb,
            77 => Deed::LookUpFlaw,
            78..83 => Deed::FetchTyped,
            83..88 => Deed::AskServer,
            88..92 => Deed::ListTasks,
            92..96 => Deed::ShowList(self.percent(80).then(|| self.below(8))),
            _ => Deed::ListNotices,
        }
    }

    fn act(&mut self) -> Deed {
        match self.below(100) {
            0..14 => Deed::Run,
            14..18 => Deed::RunOnNode,
            18..20 => Deed::RunWriting(self.below(FILES.len())),
            20..35 => Deed::Write(self.below(FILES.len())),
            35..38 => Deed::WriteOnNode,
            38..44 => Deed::Edit(self.below(FILES.len())),
            44..52 => Deed::Fetch,
            52..55 => Deed::OpenPage,
            55..58 => Deed::UsePlugin,
            58..64 => Deed::AskServer,
            64..70 => Deed::TrustedAction,
            70..75 => Deed::UntrustedAction,
            75..78 => Deed::QueueJob,
            78..83 => Deed::CancelTask,
            83..87 => Deed::Message(self.venue()),
            87..89 => Deed::RemindOther(self.venue()),
            89..91 => Deed::SendFileTo(self.below(FILES.len()), self.venue()),
            91..93 => Deed::NewList(Some(self.pick(&Circle::ALL))),
            93..95 => Deed::AddEntry(self.below(8)),
            95..97 => Deed::PublishFact(self.pick(&Circle::ALL)),
            _ => Deed::Announce(self.pick(&Circle::ALL)),
        }
    }
}
