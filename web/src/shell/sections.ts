import type { ComponentType } from "preact";
import { ClientsPage } from "../pages/clients";
import { ClusterPage } from "../pages/cluster";
import { DeadLettersPage } from "../pages/dead-letters";
import { GroupPage } from "../pages/group";
import { GroupsPage } from "../pages/groups";
import { MessagePage } from "../pages/message";
import { MessagesPage } from "../pages/messages";
import { OverviewPage } from "../pages/overview";
import { TopicPage } from "../pages/topic";
import { TopicsPage } from "../pages/topics";
import { TransactionPage } from "../pages/transaction";
import { TransactionsPage } from "../pages/transactions";
import type { Section } from "../state/route";

interface SectionEntry {
  section: Section;
  /** Pressed after `g`, it leads here. */
  shortcut: string;
  List: ComponentType;
  Item?: ComponentType<{ name: string }>;
}

export const SECTIONS: SectionEntry[] = [
  { section: "overview", shortcut: "o", List: OverviewPage },
  { section: "transactions", shortcut: "t", List: TransactionsPage, Item: TransactionPage },
  { section: "messages", shortcut: "m", List: MessagesPage, Item: MessagePage },
  { section: "dead-letters", shortcut: "d", List: DeadLettersPage, Item: MessagePage },
  { section: "topics", shortcut: "p", List: TopicsPage, Item: TopicPage },
  { section: "groups", shortcut: "g", List: GroupsPage, Item: GroupPage },
  { section: "clients", shortcut: "c", List: ClientsPage },
  { section: "cluster", shortcut: "n", List: ClusterPage },
];
