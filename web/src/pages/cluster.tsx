import type { JSX } from "preact";
import { GrowButton, NodeButton, TransferButton } from "../actions/steer";
import type { Cluster, ClusterNode, Shard } from "../api/types";
import { FindingRow } from "../parts/findings";
import { useCluster } from "../state/cluster";
import { t } from "../text";
import { bytes, count } from "../text/numbers";
import { visible } from "../text/untrusted";
import { Icon } from "../ui/icon";
import { Card, Page } from "../ui/layout";
import { Loaded } from "../ui/loaded";
import { Badge, Callout, Empty } from "../ui/notices";
import { Table, type Column, type Rows } from "../ui/table";
import { None } from "../ui/values";

function Leader({ shard: { leader, leaderUrl } }: { shard: Shard }): JSX.Element {
  if (leader === null) return <None />;
  if (leaderUrl === null) return <>{visible(leader)}</>;
  return (
    <a class="button" href={`${leaderUrl}/`} title={t.cluster.openLeader}>
      {visible(leader)}
      <Icon name="onward" />
    </a>
  );
}

function Replicas({ shard: { nodes, inSync, lagBytes } }: { shard: Shard }): JSX.Element {
  return (
    <span class="badges">
      {[...new Set([...nodes, ...inSync])].sort().map((node) => {
        const lag = lagBytes[node];
        const notes = [!inSync.includes(node) && t.cluster.outOfSync, lag && t.cluster.behind(bytes(lag))];
        return (
          <Badge key={node} tone={inSync.includes(node) ? "good" : "warning"}>
            {[visible(node), ...notes].filter(Boolean).join(" · ")}
          </Badge>
        );
      })}
    </span>
  );
}

function actionColumn<T>({ mayAct }: Cluster, cell: Column<T>["cell"]): Column<T>[] {
  return mayAct ? [{ title: t.cluster.actionsTitle, kind: "number", cell }] : [];
}

function shardRows(cluster: Cluster): Rows<Shard> {
  const words = t.cluster;
  return {
    id: ({ shard }) => String(shard),
    head: { title: words.shard, text: ({ shard }) => String(shard) },
    columns: [
      { title: words.brokerName, cell: ({ brokerName }) => visible(brokerName) },
      {
        title: t.fields.state,
        cell: ({ serving }) => <Badge tone={serving ? "good" : "bad"}>{serving ? words.serving : words.outage}</Badge>,
      },
      { title: words.leader, cell: (shard) => <Leader shard={shard} /> },
      { title: words.epoch, kind: "number", cell: ({ epoch }) => count(epoch) },
      { title: words.inSync, kind: "number", cell: ({ inSync, nodes }) => `${inSync.length} / ${nodes.length}` },
      { title: words.replicas, kind: "wrap", cell: (shard) => <Replicas shard={shard} /> },
      ...actionColumn<Shard>(cluster, (shard) => <TransferButton shard={shard} nodes={cluster.nodes} />),
    ],
  };
}

function nodeRows(cluster: Cluster): Rows<ClusterNode> {
  const words = t.cluster;
  const numbers = (chosen: (shard: Shard) => boolean): string[] =>
    cluster.shards.filter(chosen).map(({ shard }) => `#${shard}`);
  const kept = (name: string): string[] => numbers(({ nodes }) => nodes.includes(name));
  return {
    id: ({ name }) => name,
    head: { title: words.node, text: ({ name }) => name },
    columns: [
      {
        title: t.fields.state,
        cell: ({ name, alive, draining }) => (
          <span class="badges">
            <Badge tone={alive ? "good" : "bad"}>{alive ? words.up : words.down}</Badge>
            {draining && <Badge tone="warning">{words.draining}</Badge>}
            {name === cluster.node && <Badge tone="neutral">{words.thisNode}</Badge>}
          </span>
        ),
      },
      { title: words.leads, cell: ({ name }) => numbers(({ leader }) => leader === name).join(", ") || <None /> },
      { title: words.keeps, cell: ({ name }) => kept(name).join(", ") || <None /> },
      { title: t.fields.address, cell: ({ url }) => (url ? <a href={`${url}/#/cluster`}>{url}</a> : <None />) },
      { title: words.release, cell: ({ release }) => visible(release) },
      ...actionColumn<ClusterNode>(cluster, ({ name, alive, draining }) => (
        <span class="badges">
          <NodeButton name={name} action={draining ? "undrain" : "drain"} />
          {!alive && kept(name).length === 0 && <NodeButton name={name} action="remove" />}
        </span>
      )),
    ],
  };
}

function Details({ cluster }: { cluster: Cluster }): JSX.Element {
  return (
    <>
      {cluster.findings.length === 0 ? (
        <Callout tone="good" title={t.cluster.settled} detail={t.cluster.settledDetail} />
      ) : (
        <Card title={t.overview.findings}>
          {cluster.findings.map((finding, index) => (
            <FindingRow key={index} finding={finding} linked={false} />
          ))}
        </Card>
      )}
      <Card title={t.cluster.shards} actions={cluster.mayAct && <GrowButton cluster={cluster} />}>
        <Table rows={shardRows(cluster)} items={cluster.shards} />
      </Card>
      <Card title={t.cluster.nodes}>
        <Table rows={nodeRows(cluster)} items={cluster.nodes} />
      </Card>
    </>
  );
}

export function ClusterPage(): JSX.Element {
  const polled = useCluster();
  const { data } = polled;
  return (
    <Page
      title={t.sections.cluster}
      intro={data ? t.cluster.summary(visible(data.clusterName), visible(data.node)) : undefined}
      badges={
        data && (
          <Badge tone={data.etcd.reachable ? "neutral" : "bad"}>
            {data.etcd.reachable ? t.cluster.etcdReachable : t.cluster.etcdUnreachable}
          </Badge>
        )
      }
    >
      <Loaded from={polled}>
        {(cluster) =>
          cluster ? (
            <Details cluster={cluster} />
          ) : (
            <div class="card">
              <Empty icon="cluster" title={t.cluster.none} detail={t.cluster.noneAdvice} />
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}
