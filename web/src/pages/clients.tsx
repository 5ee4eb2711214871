import type { JSX } from "preact";
import { connectAdvice } from "../parts/connect-advice";
import { clientRows } from "../parts/rows";
import { useStatus } from "../state/status";
import { t } from "../text";
import { Page } from "../ui/layout";
import { Empty } from "../ui/notices";
import { PagedList } from "../ui/paged-list";

export function ClientsPage(): JSX.Element {
  const status = useStatus();
  return (
    <Page title={t.sections.clients} intro={t.clients.intro}>
      <div class="card">
        <PagedList
          section="clients"
          rows={clientRows()}
          empty={<Empty icon="clients" title={t.clients.empty} detail={status && connectAdvice(status)} />}
        />
      </div>
    </Page>
  );
}
