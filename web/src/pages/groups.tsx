import type { JSX } from "preact";
import { CreateButton } from "../actions/manage";
import type { Group } from "../api/types";
import { GroupBadges } from "../parts/badges";
import { itemLink, listLink, route } from "../state/route";
import { t } from "../text";
import { count } from "../text/numbers";
import { Filter } from "../ui/filter";
import { Page } from "../ui/layout";
import { Empty } from "../ui/notices";
import { PagedList } from "../ui/paged-list";
import type { Rows } from "../ui/table";
import { ItemLink, Names } from "../ui/values";

function groupRows(): Rows<Group> {
  return {
    id: ({ name }) => name,
    head: { title: t.fields.name, text: ({ name }) => name, href: ({ name }) => itemLink("groups", name) },
    columns: [
      { title: t.fields.state, cell: (group) => <GroupBadges group={group} /> },
      {
        title: t.fields.topics,
        kind: "wrap",
        cell: ({ topics }) => <Names names={topics} link={(name) => <ItemLink section="topics" name={name} />} />,
      },
      { title: t.fields.members, kind: "number", cell: ({ members }) => count(members) },
      { title: t.fields.lag, kind: "number", cell: ({ lag }) => count(lag) },
      {
        title: t.sections["dead-letters"],
        kind: "number",
        cell: ({ name, deadLetters }) =>
          deadLetters > 0 ? (
            <a class="badge warning" href={listLink("dead-letters", { group: name })}>
              {count(deadLetters)}
            </a>
          ) : (
            0
          ),
      },
    ],
  };
}

export function GroupsPage(): JSX.Element {
  return (
    <Page title={t.sections.groups} intro={t.groups.intro} actions={<CreateButton collection="groups" />}>
      <div class="card">
        <div class="filters">
          <Filter name="q" label={t.common.filterByName} />
        </div>
        <PagedList
          section="groups"
          filters={{ q: route.value.query.q }}
          rows={groupRows()}
          empty={<Empty icon="groups" title={t.groups.empty} detail={t.groups.emptyAdvice} />}
        />
      </div>
    </Page>
  );
}
