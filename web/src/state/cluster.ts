import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { get } from "../api/client";
import type { Cluster, Status } from "../api/types";
import { LIVE_MS, usePolled, type Polled } from "./polling";

/** Null on a single node. */
export const ClusterContext = createContext<Polled<Cluster | null>>({});

export function useCluster(): Polled<Cluster | null> {
  return useContext(ClusterContext);
}

/** Asks for the cluster unless the status has shown that there is none. A node that does not lead gives no status. */
export function usePolledCluster({ data, error }: Polled<Status>): Polled<Cluster | null> {
  const clustered = data ? data.node !== null : error && [307, 503].includes(error.status);
  const polled = usePolled(
    String(clustered),
    () => (clustered ? get<Cluster>("cluster") : Promise.resolve(null)),
    LIVE_MS,
  );
  return clustered === undefined ? {} : polled;
}
