//! A second chat service beside Telegram. It is all in `rig/pager.rs`: the harness knows nothing of it.

use crate::rig::*;
use circlet_core::address::Address;
use circlet_core::chat_id::ChatId;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_harness::people::TrustChange;

/// Telegram has the usual owner; the pager has an owner and a board member whose ids need escaping.
struct TwoChannels {
    server: PagedServer,
    club: Club,
    pager: Pager,
    owner: Identity,
    board: Identity,
}

impl TwoChannels {
    fn start() -> Self {
        let club = Club::prepare("", "");
        club.run(&["trust", "set", &format!("tg:{OWNER}"), "owner"]);
        club.configure("pager.account = 'clubhouse'");
        circlet_harness::home::write_private(&club.home("secrets.toml"), format!("TELEGRAM_BOT_TOKEN = '{BOT_TOKEN}'"))
            .unwrap();
        let pager = Pager::default();
        let server = pager.serve(&club);
        let (owner, board) = (Pager::user("@First:Owner"), Pager::user("@Board/Member 2"));
        for (identity, circle) in [(&owner, Circle::Owner), (&board, Circle::Board)] {
            server.engine.people.change_trust(&Identity::Terminal, identity, TrustChange::place(circle)).unwrap();
        }
        Self { server, club, pager, owner, board }
    }

    /// Returns the key of the model's plan.
    fn send(&self, who: &Identity, room: &Address, text: &str, replies: &[Reply]) -> String {
        let key = self.club.model.plan(replies);
        self.pager.say(who, room, &format!("{text} {key}"));
        key
    }

    /// Returns all that the model was shown for its answer.
    #[track_caller]
    fn ask(&self, who: &Identity, room: &Address, text: &str, replies: &[Reply]) -> String {
        let key = self.send(who, room, text, replies);
        self.pager.expect(&room.clone().in_thread(None), &format!("did {key}"));
        self.club.model.seen_for(&key).iter().map(|seen| seen.0.to_string()).collect()
    }
}

#[test]
fn each_channel_carries_its_own_chats() {
    let both = TwoChannels::start();
    let (secret, chat) = (word(), Address::direct(&both.board));
    both.ask(&both.board, &chat, &secret, &[]);
    // A service without threads has one conversation in each chat.
    assert!(both.ask(&both.board, &chat.in_thread(Some(ChatId::new("t"))), "and then", &[]).contains(&secret));
    assert!(!both.club.ask(STRANGER, &[]).saw(&secret));
}

#[test]
fn a_listed_group_has_its_least_trusted_members_circle() {
    let both = TwoChannels::start();
    let (secret, stranger) = (word(), Pager::user("@nobody"));
    let group = both.pager.set_members("!room/1", &[&both.owner, &both.board]);
    both.ask(&both.board, &group, &secret, &[]);
    assert!(both.ask(&both.owner, &group, "and then", &[]).contains(&secret));
    both.pager.say(&both.owner, &group, "/whoami");
    both.pager.expect(&group, "board");

    both.pager.set_members("!room/1", &[&both.owner, &both.board, &stranger]);
    assert!(!both.ask(&both.owner, &group, "and then", &[]).contains(&secret));
}

#[test]
fn a_card_is_answered_by_typing_and_only_by_someone_who_may_decide() {
    let both = TwoChannels::start();
    let (owners_chat, chat) = (Address::direct(&both.owner), Address::direct(&both.board));
    let key = both.send(&both.board, &chat, "please do", &[write("plan.md", "agreed")]);
    let card = both.pager.expect(&owners_chat, "plan.md");
    let answer = card.lines().find_map(|line| line.strip_prefix("Allow once: ")).unwrap();
    both.club.card();

    both.pager.say(&both.board, &chat, answer);
    both.pager.expect(&chat, &circlet_core::phrases::Phrase::NotYours.text(Default::default()));
    assert_eq!(both.club.read("plan.md"), "");

    both.pager.say(&both.owner, &owners_chat, answer);
    both.pager.expect(&chat, &format!("did {key}"));
    assert_eq!(both.club.read("plan.md"), "agreed");
    // The ruling closes the card in both channels.
    both.pager.expect(&owners_chat, &format!(": {}", both.owner));
    wait_until("Telegram's card to close", || both.club.open_card(OWNER).is_none());
}

#[test]
fn a_message_crosses_from_one_channel_to_the_other() {
    let both = TwoChannels::start();
    let talk =
        both.club.send(OWNER, &[call("send_message", json!({"to": both.board.to_string(), "text": "Meet at nine."}))]);
    assert!(both.club.decide("Allow once").text.contains(&format!("{}, board", both.board)));
    talk.answered();
    both.pager.expect(&Address::direct(&both.board), "Meet at nine.");
}

#[test]
fn a_channel_has_its_own_invitations_and_its_own_rule_for_ids() {
    let both = TwoChannels::start();
    let PagedServer { engine, runtime, .. } = &both.server;
    let link = runtime.block_on(engine.people.invite(&both.owner, Circle::Insiders, Some("pager"))).unwrap();
    let guest = engine.channels.read_identity("Pager: @Guest").unwrap();
    both.pager.say(
        &guest,
        &Address::direct(&guest),
        &format!("/start {}", link.strip_prefix("pager://clubhouse/").unwrap()),
    );
    both.pager.expect(&Address::direct(&guest), "insiders");

    assert!(runtime.block_on(engine.people.invite(&both.board, Circle::Insiders, Some("pager"))).is_err());
    for typed in ["pager:Guest", "tg:@Guest", "other:1"] {
        assert!(engine.channels.read_identity(typed).is_err(), "{typed}");
    }
}
