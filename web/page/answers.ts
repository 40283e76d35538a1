// Generated. To renew it: UPDATE_GOLDEN=1 ./run test -R Reference

export interface Answers {
  "summary": Summary;
  "topology": Topology;
  "devices": { items: Device[]; next: string | null };
  "links": { items: Link[]; next: string | null };
  "coverage": CoveragePage;
  "devices/{id}": DeviceDetail;
  "devices/{id}/ports": { items: Socket[]; next: string | null };
  "links/{id}": LinkDetail;
  "show": ShownLink | ShownDevice | ShownHost | ShownIncident;
  "events": { items: Event[]; next: string | null };
  "snapshots": { items: AppliedSnapshot[]; next: string | null };
  "incidents": { items: Incident[]; next: string | null };
  "incidents/{id}": ShownIncident;
  "watchlist": Watchlist;
  "links/{id}/gauges": GaugeHistory;
  "triage": Triage;
  "bottlenecks": Bottlenecks;
  "path": Path;
  "impact": Impact;
  "fit": Fit;
  "diff": Diff;
  "report": Report;
  "report/document": Document;
  "work": CableList;
  "reports": { items: ListedReport[]; next: string | null };
  "reports/{id}": KeptReport;
  "reports/{id}/document": Document;
  "verify": Verification;
  "export/slurm": SlurmTopology;
  "export/drain": Drain;
  "export/kubernetes": KubernetesNodes;
  "links/{id}/history": CounterHistory | LinkRecords;
  "top": Top;
  "congestion": Congestion;
  "jobs": { items: Job[]; next: string | null };
  "jobs/{id}": JobAccount;
  "groups": { items: Group[]; next: string | null };
  "groups/{id}": Group;
  "watches": { items: Watch[]; next: string | null };
  "watches/{id}": WatchSamples;
  "silences": { items: Silence[]; next: string | null };
  "silences/{id}": Silence;
  "credentials": { items: Credential[]; next: string | null };
  "settings": { items: Setting[]; next: string | null };
  "overview": Overview;
  "times": Times;
  "map": FabricMap;
  "search": Hits;
  "subnets": Subnets;
  "domains": Domains;
  "inventory": Inventory;
}

export interface AppliedSnapshot {
  id: number;
  source: string;
  time: string;
  complete: boolean;
  devices: number;
  failure_count: number;
  user: string | null;
}

export interface Availability {
  fabric: "infiniband" | "nvlink" | "xelink" | "xgmi" | "pcie" | "ethernet";
  links: number;
  available_percent: number | null;
  healthy_percent: number | null;
  watched_percent: number | null;
  link_seconds: Record<string, number>;
}

export interface Bottlenecks {
  time: string;
  hosts: SlowestHop[];
  reduced_uplinks: ReducedUplinks[];
  unread_uplinks: number;
  congested: Link[];
  queues: Queue[];
  basis: string;
}

export interface BriefIncident {
  id: string;
  kind: "adapter" | "gpu" | "gpu_board" | "gpu_fabric" | "host" | "host_down" | "link" | "monitor_blind" | "moved" | "name_clash" | "nvlink_domain" | "outage" | "rebooting" | "storage" | "storm" | "subnet_manager" | "switch" | "switch_down" | "unaccounted" | "unseen";
  state: "open" | "recovering" | "closed";
  subject: string;
  opened: string;
  recovered: string | null;
  summary: string;
  action: string;
  remedy: "clean" | "reseat" | "bounce" | "replace" | "check_port" | "watch" | "clear_counters" | "configure" | "check_power" | "check_subnet_manager" | "check_fabric_manager" | "check_driver" | "check_switch" | "check_board" | "check_switch_tray" | "reset_gpu" | "reseat_card" | "move_back" | "check_hardware" | "rename_host" | "check_monitor" | "check_storage" | "list_incidents" | null;
  fabric: "infiniband" | "nvlink" | "xelink" | "xgmi" | "pcie" | "ethernet";
  severity: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
  gpus: number | null;
  rebooted: boolean;
  rebooted_at: string | null;
  reopened: number;
  jobs: string[];
  members: Member[];
  owner: string | null;
  taken: string | null;
  silenced: boolean;
}

export interface BriefSource {
  source: string;
  time: string;
  stale: boolean;
  blind: boolean;
  complete: boolean;
  simulated: boolean;
  seen_from: OwnPort[];
  events: "none" | "polling" | "log" | "subscription" | "kernel";
  devices: number;
  ports_up: number;
  ports_with_counters: number;
  ports_saturated: number;
  failure_count: number;
  failures: Failure[];
  unaccounted: Failure[];
}

export interface BusyLink {
  fabric: "infiniband" | "nvlink" | "xelink" | "xgmi" | "pcie" | "ethernet";
  a: LinkEnd;
  b: LinkEnd | null;
  state: "unknown" | "up" | "init" | "down" | "disabled";
  width: number | null;
  lane_gbps: number | null;
  speed: string | null;
  gbps: number | null;
  expected_gbps: number | null;
  status: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
  reasons: Finding[];
  notes: Finding[];
  from: LinkEnd | null;
  to: LinkEnd | null;
  bytes: number | null;
  bytes_per_s: number | null;
  peak_bytes_per_s: number | null;
  share: number | null;
  packets_per_s: number | null;
  waits_per_s: number | null;
  wait_share: number | null;
  pauses_per_s: number | null;
  discards_per_s: number | null;
  cnps_per_s: number | null;
  at_least: boolean;
  covered_s: number | null;
  id: string | null;
  since: string | null;
  back: Flow;
}

export interface CableList {
  items: CableWork[];
  next: string | null;
  time: string;
}

export interface CableWork {
  id: string;
  fabric: "infiniband" | "nvlink" | "xelink" | "xgmi" | "pcie" | "ethernet";
  a: LinkEnd;
  b: LinkEnd | null;
  state: "unknown" | "up" | "init" | "down" | "disabled";
  width: number | null;
  lane_gbps: number | null;
  speed: string | null;
  gbps: number | null;
  expected_gbps: number | null;
  status: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
  reasons: Finding[];
  notes: Finding[];
  since: string;
  remedy: "clean" | "reseat" | "bounce" | "replace" | "check_port" | "watch" | "clear_counters" | "configure" | "check_power" | "check_subnet_manager" | "check_fabric_manager" | "check_driver" | "check_switch" | "check_board" | "check_switch_tray" | "reset_gpu" | "reseat_card" | "move_back" | "check_hardware" | "rename_host" | "check_monitor" | "check_storage" | "list_incidents";
  action: string;
  incident: string;
  trouble: string;
  part: string | null;
  length_m: number | null;
}

export interface CablingFault {
  kind: "wrong_peer" | "wrong_rail" | "missing" | "few_uplinks" | "extra" | "no_route" | "routing_loop" | "credit_loop" | "unbalanced" | "no_partition";
  ends: Spot[];
  text: string;
  action: string;
  line: number | null;
  sheet?: string;
}

export interface CablingNote {
  code: "other_fabric" | "columns" | "repeated" | "skipped" | "outside" | "no_rails" | "nameless" | "unread" | "uplinks_unread" | "routes" | "routes_unread" | "partitions" | "partitions_unread" | "sheets_unread" | "management" | "switches_unread";
  text: string;
}

export interface Capacity {
  links: number;
  gbps: number | null;
}

export interface Change {
  kind: "removed" | "slower" | "moved" | "replaced" | "added" | "faster" | "renamed";
  thing: "link" | "device";
  text: string;
  before: Link | Device | null;
  after: Link | Device | null;
}

export interface Congestion {
  since: string;
  until: string;
  unread_links: number;
  waits_unread_links: number;
  pauses_unread_links: number;
  count: number;
  read_links: number;
  basis: string;
  items: Queue[];
  next: string | null;
}

export interface CounterHistory {
  since: string;
  until: string;
  link: string | null;
  step_s: number;
  store: "history" | "remote";
  warning: string | null;
  items: Series[];
  next: string | null;
}

export interface Counts {
  healthy: number;
  degraded: number;
  flapping: number;
  failed: number;
  disabled: number;
  unknown: number;
  devices: number;
  links: number;
}

export interface Coverage {
  complete: boolean;
  items: Source[];
}

export interface CoveragePage {
  complete: boolean;
  items: Source[];
  next: string | null;
}

export interface Credential {
  host: string;
  state: "active" | "revoked";
  joined: string;
  address: string;
  revoked: string | null;
  revoked_by: string | null;
  reported: string | null;
}

export interface Device {
  id: string;
  kind: "switch" | "adapter" | "router" | "gpu" | "gpu_switch" | "bridge" | "cpu" | "aggregation_node" | "unknown";
  name: string;
  host: string | null;
  model: string | null;
  aliases: string[];
  seen: boolean;
  details: Record<string, string>;
  domain?: string;
  chassis?: string;
  slot?: number;
  tray?: number;
}

export interface DeviceDetail {
  id: string;
  kind: "switch" | "adapter" | "router" | "gpu" | "gpu_switch" | "bridge" | "cpu" | "aggregation_node" | "unknown";
  name: string;
  host: string | null;
  model: string | null;
  aliases: string[];
  seen: boolean;
  details: Record<string, string>;
  domain?: string;
  chassis?: string;
  slot?: number;
  tray?: number;
  links: Link[];
  incidents: Incident[];
}

export interface Diff {
  since: string;
  until: string;
  summary: Record<string, number>;
  not_compared: number;
  went_bad: Link[];
  recovered: Link[];
  changes: Change[];
}

export interface Document {
  since: string;
  until: string;
  title: string;
  lead: string[];
  sections: DocumentSection[];
}

export interface DocumentBar {
  label: string;
  height: number;
  figure: string;
  text: string;
  is_partial: boolean;
}

export interface DocumentCell {
  text: string;
  link?: string;
  incident?: string;
  status?: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
}

export interface DocumentPlot {
  title: string;
  bars: DocumentBar[];
  end: string;
}

export interface DocumentSection {
  heading: string;
  columns: string[];
  rows: DocumentCell[][];
  remarks: string[];
  plots: DocumentPlot[];
}

export interface Domain {
  domain: string;
  verdict: "ok" | "warning" | "critical" | "none";
  hosts: string[];
  gpus: number;
  links: number;
  healthy: number;
  incidents: Incident[];
  trays?: Tray[];
}

export interface DomainGpu {
  id: string;
  name: string;
  links: DomainLink[];
}

export interface DomainLink {
  id: string;
  port: string;
  status: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
}

export interface Domains {
  time: string;
  verdict: "ok" | "warning" | "critical" | "none";
  items: Domain[];
}

export interface Doubt {
  ends: Spot[];
  text: string;
  line: number | null;
  sheet?: string;
}

export interface Drain {
  time: string;
  hosts: HostToDrain[];
  unknown: string[];
  adapters_without_host: string[];
}

export interface Event {
  id: number;
  time: string;
  kind: "status" | "state" | "link_added" | "moved" | "replaced" | "renamed" | "reboot" | "counters_cleared" | "accepted" | "incident" | "source" | "forgotten" | "action" | "annotated" | "cable_replaced" | "change" | "failover" | "domain" | "logged";
  text: string;
  link: string | null;
  fabric: "infiniband" | "nvlink" | "xelink" | "xgmi" | "pcie" | "ethernet" | null;
  status: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown" | null;
  devices: string[];
  hosts: string[];
  user: string | null;
  reason: string | null;
}

export interface Evidence {
  time: string;
  kind: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown" | "rise" | "state" | "retired" | "job_log";
  text: string;
  counter?: "symbol_errors" | "link_recoveries" | "link_downs" | "rcv_errors" | "rcv_remote_errors" | "rcv_relay_errors" | "xmit_discards" | "xmit_constraint_errors" | "rcv_constraint_errors" | "link_integrity_errors" | "buffer_overruns" | "vl15_dropped" | "xmit_wait" | "qp1_dropped" | "tx_bytes" | "rx_bytes" | "tx_packets" | "rx_packets" | "tx_unicast_packets" | "rx_unicast_packets" | "tx_multicast_packets" | "rx_multicast_packets" | "replays" | "crc_errors" | "cnp_packets" | "corrected_errors" | "uncorrected_errors" | "link_degrades" | "transport_errors" | "rx_pauses" | "tx_pauses" | "fec_corrected_blocks" | "fec_uncorrected_blocks" | "fec_corrected_symbols" | "effective_errors" | "flit_crc_errors" | "data_crc_errors" | "rx_discards";
}

export interface FabricMap {
  nodes: MapNode[];
  hubs: Position[];
  spokes: Spoke[];
  amiss_count: number;
  amiss: PlacedLink[];
  lit: LitLink[];
  selected: MapSelection | null;
  path: Path | null;
}

export interface Failure {
  code: string;
  text: string;
  device: string | null;
  port: string | null;
}

export interface Finding {
  code: "disabled" | "flaps" | "down" | "missing" | "driver" | "logged" | "width" | "speed" | "below_stated" | "planes" | "below_peers" | "errors" | "inactive" | "unseen" | "stale" | "booting" | "initializing" | "not_monitored" | "accepted" | "congested" | "counters_unread" | "errors_mild" | "far_end_unread" | "module" | "moved" | "narrow_slot" | "past_errors" | "pcc" | "rebooted" | "saturated" | "upstream_errors";
  text: string;
  end: LinkEnd | null;
}

export interface Fit {
  time: string;
  host: string;
  fit: "yes" | "unknown" | "no";
  verdict: "ok" | "warning" | "critical" | "none";
  reason: string;
  parts: PartFit[];
  links: Link[];
  incidents: string[];
  dumped?: string;
}

export interface FittedModule {
  medium: "unknown" | "none" | "copper" | "active_optical" | "transceiver" | null;
  vendor: string | null;
  part: string | null;
  serial: string | null;
  length_m: number | null;
  temperature_c: number | null;
  rx_dbm: (number | null)[] | null;
  tx_dbm: (number | null)[] | null;
  corrected_symbols: number[] | null;
  end: LinkEnd | null;
  time: string;
  former_serial: string | null;
  replaced: string | null;
}

export interface Flow {
  from: LinkEnd | null;
  to: LinkEnd | null;
  bytes: number | null;
  bytes_per_s: number | null;
  peak_bytes_per_s: number | null;
  share: number | null;
  packets_per_s: number | null;
  waits_per_s: number | null;
  wait_share: number | null;
  pauses_per_s: number | null;
  discards_per_s: number | null;
  cnps_per_s: number | null;
  at_least: boolean;
  covered_s: number | null;
}

export interface FoundAfter {
  id: string;
  a: LinkEnd;
  b: LinkEnd | null;
  time: string;
}

export interface Gap {
  from: string;
  to: string;
  seconds: number;
  sources: string[];
  text: string;
}

export interface GaugeHistory {
  link: string;
  items: GaugeSeries[];
}

export interface GaugePoint {
  time: string;
  value: number;
}

export interface GaugeSeries {
  end: LinkEnd;
  gauge: "raw_ber" | "effective_ber" | "symbol_ber" | "highest_fec_bin" | "rx_dbm" | "tx_dbm" | "temperature_c";
  lane: number | null;
  serial: string | null;
  source: string | null;
  points: GaugePoint[];
}

export interface GpuVolumes {
  tx_bytes: number | null;
  rx_bytes: number | null;
  tx_bytes_per_s: Rates | null;
  rx_bytes_per_s: Rates | null;
  at_least: boolean;
  id: string;
  name: string;
  host: string;
}

export interface Group {
  id: string;
  hosts: string[];
  gpus: GroupGpu[];
  unknown_hosts: string[];
  removed?: boolean;
}

export interface GroupGpu {
  id: string;
  name: string;
}

export interface Hit {
  kind: string;
  id: string;
  name: string;
  exact: boolean;
  place?: string;
}

export interface Hits {
  count: number;
  items: Hit[];
  next: string | null;
}

export interface Hop {
  id: string;
  fabric: "infiniband" | "nvlink" | "xelink" | "xgmi" | "pcie" | "ethernet";
  a: LinkEnd;
  b: LinkEnd | null;
  state: "unknown" | "up" | "init" | "down" | "disabled";
  width: number | null;
  lane_gbps: number | null;
  speed: string | null;
  gbps: number | null;
  expected_gbps: number | null;
  status: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
  reasons: Finding[];
  notes: Finding[];
  since: string;
  from: LinkEnd | null;
  to: LinkEnd | null;
}

export interface HostLeftOut {
  host: string;
  why: "not_on_compute_fabric" | "not_a_node_name" | "not_registered";
}

export interface HostMove {
  kind: "added" | "removed" | "moved";
  hosts: string[];
  from: string | null;
  to: string | null;
}

export interface HostToDrain {
  host: string;
  status: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
  reason: string;
  links: string[];
  incidents: string[];
}

export interface HostVolumes {
  tx_bytes: number | null;
  rx_bytes: number | null;
  tx_bytes_per_s: Rates | null;
  rx_bytes_per_s: Rates | null;
  at_least: boolean;
  host: string;
}

export interface Impact {
  time: string;
  link: Link | null;
  device: Device | null;
  risk: "none" | "reduced" | "cut_off" | "unknown" | "unmanaged";
  safe: boolean;
  certain: boolean;
  is_cable: boolean;
  working_links: number;
  cut_off: string[];
  reduced: string[];
  domain?: string;
  in_domain?: string[];
  blinds_monitor: boolean;
  managers_lost: string[];
  loses_last_manager: boolean;
  has_no_master: boolean;
  routes: number | null;
  uplinks: UplinksLeft[];
  commands: PortCommands | null;
  basis: string;
}

export interface Incident {
  id: string;
  kind: "adapter" | "gpu" | "gpu_board" | "gpu_fabric" | "host" | "host_down" | "link" | "monitor_blind" | "moved" | "name_clash" | "nvlink_domain" | "outage" | "rebooting" | "storage" | "storm" | "subnet_manager" | "switch" | "switch_down" | "unaccounted" | "unseen";
  state: "open" | "recovering" | "closed";
  subject: string;
  opened: string;
  recovered: string | null;
  summary: string;
  action: string;
  remedy: "clean" | "reseat" | "bounce" | "replace" | "check_port" | "watch" | "clear_counters" | "configure" | "check_power" | "check_subnet_manager" | "check_fabric_manager" | "check_driver" | "check_switch" | "check_board" | "check_switch_tray" | "reset_gpu" | "reseat_card" | "move_back" | "check_hardware" | "rename_host" | "check_monitor" | "check_storage" | "list_incidents" | null;
  fabric: "infiniband" | "nvlink" | "xelink" | "xgmi" | "pcie" | "ethernet";
  severity: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
  gpus: number | null;
  rebooted: boolean;
  rebooted_at: string | null;
  reopened: number;
  jobs: string[];
  members: Member[];
  owner: string | null;
  taken: string | null;
  silenced: boolean;
  links: string[];
  hosts: string[];
  cut_off: string[];
  still_bad: string[];
}

export interface IncidentNote {
  time: string;
  user: string;
  act: "noted" | "took" | "released";
  owner: string | null;
  text: string | null;
  by_owner: boolean;
}

export interface Inventory {
  items: InventoryItem[];
  next: string | null;
  time: string | null;
  simulated: boolean;
  devices: number;
  modules: number;
  noted: number;
  groups: InventoryGroup[];
}

export interface InventoryGroup {
  kind: "switch" | "adapter" | "router" | "gpu" | "gpu_switch" | "bridge" | "cpu" | "aggregation_node" | "unknown" | "module";
  model: string | null;
  part: string | null;
  firmware: string | null;
  count: number;
}

export interface InventoryItem {
  id: string;
  kind: "switch" | "adapter" | "router" | "gpu" | "gpu_switch" | "bridge" | "cpu" | "aggregation_node" | "unknown" | "module";
  device: string;
  name: string;
  host: string | null;
  ports: string[];
  vendor: string | null;
  model: string | null;
  part: string | null;
  serial: string | null;
  firmware: string | null;
  temperature_c: number | null;
  seen: boolean;
  notes: InventoryNote[];
}

export interface InventoryNote {
  code: "firmware_differs" | "firmware_unusual" | "shared_description";
  text: string;
}

export interface Job {
  id: string;
  state: "running" | "stopped";
  started: string;
  stopped: string | null;
  duration_s: number;
  presumed: boolean;
  deadline: string | null;
  user: string | null;
  stopped_by: string | null;
  group: string | null;
  hosts: string[];
}

export interface JobAccount {
  id: string;
  state: "running" | "stopped";
  started: string;
  stopped: string | null;
  duration_s: number;
  presumed: boolean;
  deadline: string | null;
  user: string | null;
  stopped_by: string | null;
  group: string | null;
  hosts: string[];
  tx_bytes: number | null;
  rx_bytes: number | null;
  tx_bytes_per_s: Rates | null;
  rx_bytes_per_s: Rates | null;
  at_least: boolean;
  fabrics: Record<string, Volumes>;
  by_host: HostVolumes[];
  gpus: GpuVolumes[];
  errors: Record<string, number>;
  error_rises: JobRise[];
  just_after: JobRise[];
  incidents: Incident[];
  shared_with: string[];
  coverage: JobCoverage;
}

export interface JobClue {
  kind: "port_down" | "adapter_failed" | "nvlink_error" | "no_answer" | "refused_request" | "flushed" | "connection_closed" | "crashed" | "exited" | "cancelled" | "node_failed" | "timed_out" | "remote_error";
  host: string | null;
  adapter: string | null;
  port: string | null;
  peer: string | null;
  peer_adapter: string | null;
  count: number;
  line: number;
  time: string | null;
  time_is_own: boolean;
  until: string | null;
  text: string;
}

export interface JobCoverage {
  complete: boolean;
  estimated: boolean;
  covered_s: number;
  unread_hosts: string[];
  partly_read_hosts: string[];
}

export interface JobRise {
  link: string;
  end: LinkEnd | null;
  counter: "symbol_errors" | "link_recoveries" | "link_downs" | "rcv_errors" | "rcv_remote_errors" | "rcv_relay_errors" | "xmit_discards" | "xmit_constraint_errors" | "rcv_constraint_errors" | "link_integrity_errors" | "buffer_overruns" | "vl15_dropped" | "xmit_wait" | "qp1_dropped" | "tx_bytes" | "rx_bytes" | "tx_packets" | "rx_packets" | "tx_unicast_packets" | "rx_unicast_packets" | "tx_multicast_packets" | "rx_multicast_packets" | "replays" | "crc_errors" | "cnp_packets" | "corrected_errors" | "uncorrected_errors" | "link_degrades" | "transport_errors" | "rx_pauses" | "tx_pauses" | "fec_corrected_blocks" | "fec_uncorrected_blocks" | "fec_corrected_symbols" | "effective_errors" | "flit_crc_errors" | "data_crc_errors" | "rx_discards";
  amount: number;
}

export interface KeptReport {
  since: string;
  until: string;
  simulated: boolean;
  summary: ReportSummary;
  time_to_repair: RepairTimes;
  availability: Availability[];
  blind: Gap[];
  open: Incident[];
  recovered: Incident[];
  repeat_offenders: Offender[];
  cables: CableWork[];
  watchlist: WatchedLink[];
  cluster?: string;
  trend?: Trend;
  id: number;
  made: string;
}

export interface KubernetesNode {
  name: string;
  host: string | null;
  condition: NodeCondition;
  labels: Record<string, string>;
  leaves: string[];
}

export interface KubernetesNodes {
  time: string;
  levels: string[];
  nodes: KubernetesNode[];
  left_out: string[];
}

export interface Lane {
  from: LinkEnd | null;
  to: LinkEnd | null;
  bytes: number | null;
  bytes_per_s: number | null;
  peak_bytes_per_s: number | null;
  share: number | null;
  packets_per_s: number | null;
  waits_per_s: number | null;
  wait_share: number | null;
  pauses_per_s: number | null;
  discards_per_s: number | null;
  cnps_per_s: number | null;
  at_least: boolean;
  covered_s: number | null;
  link: string | null;
  status: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
}

export interface LatestRepair {
  time: string;
  new_link: boolean;
  trouble: string | null;
  relapsed: string | null;
  relapse: string | null;
  verdict: "held" | "watching" | "relapsed" | "unproven";
  full_rate: boolean | null;
  errors: number | null;
  downs: number;
  observed_s: number;
  needed_s: number;
  earlier_count: number;
  earlier: Repair[];
}

export interface LeftOut {
  subnets: OtherSubnet[];
  hosts: HostLeftOut[];
  nameless_adapters: number;
}

export interface Link {
  id: string;
  fabric: "infiniband" | "nvlink" | "xelink" | "xgmi" | "pcie" | "ethernet";
  a: LinkEnd;
  b: LinkEnd | null;
  state: "unknown" | "up" | "init" | "down" | "disabled";
  width: number | null;
  lane_gbps: number | null;
  speed: string | null;
  gbps: number | null;
  expected_gbps: number | null;
  status: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
  reasons: Finding[];
  notes: Finding[];
  since: string;
}

export interface LinkDetail {
  id: string;
  fabric: "infiniband" | "nvlink" | "xelink" | "xgmi" | "pcie" | "ethernet";
  a: LinkEnd;
  b: LinkEnd | null;
  state: "unknown" | "up" | "init" | "down" | "disabled";
  width: number | null;
  lane_gbps: number | null;
  speed: string | null;
  gbps: number | null;
  expected_gbps: number | null;
  status: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
  reasons: Finding[];
  notes: Finding[];
  since: string;
  sources: string[];
  readings: Reading[];
  modules: FittedModule[];
  queue_starts: Queue | null;
  incidents: Incident[];
}

export interface LinkEnd {
  device: string;
  name: string;
  port: string;
  label?: string;
  serial?: string;
  has_namesake?: boolean;
  place?: string;
}

export interface LinkRecords {
  items: (VerdictRecord | RiseRecord)[];
  next: string | null;
  fabric: "infiniband" | "nvlink" | "xelink" | "xgmi" | "pcie" | "ethernet" | null;
}

export interface ListedReport {
  since: string;
  until: string;
  id: number;
  made: string;
  summary: ReportSummary;
  is_blind: boolean;
}

export interface LitLink {
  id: string;
  status: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
  nodes: number[] | null;
}

export interface LogReading {
  lines: number;
  points_at: "fabric" | "process" | "host" | "software" | "unknown";
  text: string;
  notes: string[];
  unknown_peers: string[];
  clues: JobClue[];
}

export interface MapCable {
  id: string;
  fabric: "infiniband" | "nvlink" | "xelink" | "xgmi" | "pcie" | "ethernet";
  a: LinkEnd;
  b: LinkEnd | null;
  state: "unknown" | "up" | "init" | "down" | "disabled";
  width: number | null;
  lane_gbps: number | null;
  speed: string | null;
  gbps: number | null;
  expected_gbps: number | null;
  status: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
  reasons: Finding[];
  notes: Finding[];
  since: string;
  from: LinkEnd | null;
  to: LinkEnd | null;
  neighbour: number | null;
}

export interface MapNode {
  x: number;
  y: number;
  id: string;
  name: string;
  kind: "host" | "switch" | "adapter";
  short_name?: string;
}

export interface MapSelection {
  node: number;
  cables: MapCable[];
  place?: string;
}

export interface Member {
  id: string;
  name: string;
  kind: "switch" | "host";
  back: string | null;
}

export interface Milestone {
  time: string;
  text: string;
}

export interface Module {
  medium: "unknown" | "none" | "copper" | "active_optical" | "transceiver" | null;
  vendor: string | null;
  part: string | null;
  serial: string | null;
  length_m: number | null;
  temperature_c: number | null;
  rx_dbm: (number | null)[] | null;
  tx_dbm: (number | null)[] | null;
  corrected_symbols: number[] | null;
}

export interface NodeCondition {
  type: string;
  status: "True" | "False" | "Unknown";
  reason: "LinksHealthy" | "LinkFault" | "LinksUnknown" | "HostUnknown" | "NameAmbiguous" | "MonitorStopped";
  message: string;
  lastHeartbeatTime: string;
  lastTransitionTime: string;
}

export interface NotCovered {
  code: "gap" | "history" | "incomplete" | "unknown" | "counters" | "unplaced" | "inside";
  count: number;
  text: string;
}

export interface Offender {
  id: string;
  fabric: "infiniband" | "nvlink" | "xelink" | "xgmi" | "pcie" | "ethernet";
  a: LinkEnd;
  b: LinkEnd | null;
  state: "unknown" | "up" | "init" | "down" | "disabled";
  width: number | null;
  lane_gbps: number | null;
  speed: string | null;
  gbps: number | null;
  expected_gbps: number | null;
  status: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
  reasons: Finding[];
  notes: Finding[];
  since: string;
  downs: number;
  status_now: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown" | null;
  evidence: Evidence[];
  episodes: number;
  bad_s: number;
}

export interface OtherSubnet {
  switch: string;
  switches: number;
  hosts: number;
}

export interface Overview {
  time: string | null;
  verdict: "ok" | "warning" | "critical" | "none";
  simulated: boolean;
  problems: ServerProblem[];
  healthy: number;
  degraded: number;
  flapping: number;
  failed: number;
  disabled: number;
  unknown: number;
  devices: number;
  links: number;
  open_incidents: number;
  fabrics: Record<string, StatusCounts>;
  unseen: Unseen;
  incidents: BriefIncident[];
  events: Event[];
  history_begins: string | null;
  at: string | null;
  now: string;
}

export interface OwnPort {
  device: string;
  port: string;
}

export interface PartFit {
  part: "network" | "gpu_links" | "pcie";
  fit: "yes" | "unknown" | "no";
  links: number;
  reason: string;
}

export interface Path {
  a: string;
  b: string;
  time: string;
  connected: boolean | null;
  equal_paths: number;
  hops: Hop[];
  weakest: Hop | null;
  troubled: Hop[];
  routed: boolean;
  basis: string;
}

export interface PatternCounts {
  hosts: number;
  hosts_on_rails: number;
  nameless_adapters: number;
  leaves: number;
  leaves_compared: number;
  links_unread: number;
}

export interface PlacedLink {
  id: string;
  fabric: "infiniband" | "nvlink" | "xelink" | "xgmi" | "pcie" | "ethernet";
  a: LinkEnd;
  b: LinkEnd | null;
  state: "unknown" | "up" | "init" | "down" | "disabled";
  width: number | null;
  lane_gbps: number | null;
  speed: string | null;
  gbps: number | null;
  expected_gbps: number | null;
  status: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
  reasons: Finding[];
  notes: Finding[];
  since: string;
  nodes: number[] | null;
}

export interface PlanCounts {
  rows: number;
  matched: number;
  mismatched: number;
  not_compared: number;
  repeated: number;
  skipped: number;
  cables_outside: number;
}

export interface Point {
  time: string;
  amount: number | null;
  rate: number | null;
  peak: number | null;
  share: number | null;
  at_least?: boolean;
}

export interface PortCommands {
  disable: string;
  enable: string;
}

export interface Position {
  x: number;
  y: number;
}

export interface Queue {
  from: LinkEnd | null;
  to: LinkEnd | null;
  bytes: number | null;
  bytes_per_s: number | null;
  peak_bytes_per_s: number | null;
  share: number | null;
  packets_per_s: number | null;
  waits_per_s: number | null;
  wait_share: number | null;
  pauses_per_s: number | null;
  discards_per_s: number | null;
  cnps_per_s: number | null;
  at_least: boolean;
  covered_s: number | null;
  link: string | null;
  status: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
  cause: "receiver" | "full" | "switch" | "discards" | "unknown";
  text: string;
  waiting_count: number;
  waiting: Lane[];
  hosts: string[];
}

export interface Rates {
  min: number | null;
  mean: number | null;
  peak: number | null;
}

export interface Reading {
  source: string;
  time: string;
  state: "unknown" | "up" | "init" | "down" | "disabled";
  width: number | null;
  lane_gbps: number | null;
  max_width: number | null;
  max_lane_gbps: number | null;
  counters: Record<string, number>;
  saturated: ("symbol_errors" | "link_recoveries" | "link_downs" | "rcv_errors" | "rcv_remote_errors" | "rcv_relay_errors" | "xmit_discards" | "xmit_constraint_errors" | "rcv_constraint_errors" | "link_integrity_errors" | "buffer_overruns" | "vl15_dropped" | "xmit_wait" | "qp1_dropped" | "tx_bytes" | "rx_bytes" | "tx_packets" | "rx_packets" | "tx_unicast_packets" | "rx_unicast_packets" | "tx_multicast_packets" | "rx_multicast_packets" | "replays" | "crc_errors" | "cnp_packets" | "corrected_errors" | "uncorrected_errors" | "link_degrades" | "transport_errors" | "rx_pauses" | "tx_pauses" | "fec_corrected_blocks" | "fec_uncorrected_blocks" | "fec_corrected_symbols" | "effective_errors" | "flit_crc_errors" | "data_crc_errors" | "rx_discards")[];
  gauges: Record<string, number>;
  fec_bins?: number[];
  idle: boolean | null;
  driver_status: "unknown" | "healthy" | "degraded" | "failed" | "flapping" | null;
  driver_flags: string[];
  details: Record<string, string>;
  module: Module | null;
  end: LinkEnd;
}

export interface ReducedUplinks {
  device: string;
  name: string;
  host_gbps: number | null;
  cabled: Capacity;
  working: Capacity;
  unread: number;
  links: Link[];
}

export interface Repair {
  time: string;
  new_link: boolean;
  trouble: string | null;
  relapsed: string | null;
  relapse: string | null;
}

export interface RepairTimes {
  count: number;
  median_s: number | null;
  longest_s: number | null;
}

export interface Report {
  since: string;
  until: string;
  simulated: boolean;
  summary: ReportSummary;
  time_to_repair: RepairTimes;
  availability: Availability[];
  blind: Gap[];
  open: Incident[];
  recovered: Incident[];
  repeat_offenders: Offender[];
  cables: CableWork[];
  watchlist: WatchedLink[];
  cluster?: string;
  trend?: Trend;
}

export interface ReportSummary {
  opened: number;
  recovered: number;
  open: number;
  repeat_offenders: number;
  watchlist: number | null;
}

export interface RiseRecord {
  time: string;
  kind: "rise";
  from: string;
  end: LinkEnd | null;
  counter: "symbol_errors" | "link_recoveries" | "link_downs" | "rcv_errors" | "rcv_remote_errors" | "rcv_relay_errors" | "xmit_discards" | "xmit_constraint_errors" | "rcv_constraint_errors" | "link_integrity_errors" | "buffer_overruns" | "vl15_dropped" | "xmit_wait" | "qp1_dropped" | "tx_bytes" | "rx_bytes" | "tx_packets" | "rx_packets" | "tx_unicast_packets" | "rx_unicast_packets" | "tx_multicast_packets" | "rx_multicast_packets" | "replays" | "crc_errors" | "cnp_packets" | "corrected_errors" | "uncorrected_errors" | "link_degrades" | "transport_errors" | "rx_pauses" | "tx_pauses" | "fec_corrected_blocks" | "fec_uncorrected_blocks" | "fec_corrected_symbols" | "effective_errors" | "flit_crc_errors" | "data_crc_errors" | "rx_discards";
  amount: number;
  source: string;
}

export interface Sample {
  time: string;
  source: string;
  host: string | null;
  device: string;
  name: string;
  fabric: "infiniband" | "nvlink" | "xelink" | "xgmi" | "pcie" | "ethernet";
  port: string;
  counters: Record<string, number>;
  rates: Record<string, number | null>;
  at_least: boolean;
}

export interface Series {
  end: LinkEnd;
  counter: "symbol_errors" | "link_recoveries" | "link_downs" | "rcv_errors" | "rcv_remote_errors" | "rcv_relay_errors" | "xmit_discards" | "xmit_constraint_errors" | "rcv_constraint_errors" | "link_integrity_errors" | "buffer_overruns" | "vl15_dropped" | "xmit_wait" | "qp1_dropped" | "tx_bytes" | "rx_bytes" | "tx_packets" | "rx_packets" | "tx_unicast_packets" | "rx_unicast_packets" | "tx_multicast_packets" | "rx_multicast_packets" | "replays" | "crc_errors" | "cnp_packets" | "corrected_errors" | "uncorrected_errors" | "link_degrades" | "transport_errors" | "rx_pauses" | "tx_pauses" | "fec_corrected_blocks" | "fec_uncorrected_blocks" | "fec_corrected_symbols" | "effective_errors" | "flit_crc_errors" | "data_crc_errors" | "rx_discards";
  source: string | null;
  total: number | null;
  at_least: boolean;
  mean: number | null;
  peak: number | null;
  share: number | null;
  gaps: SeriesGap[];
  points: Point[];
}

export interface SeriesGap {
  from: string;
  to: string;
  amount: number | null;
}

export interface ServerProblem {
  code: "storage" | "clock" | "remote_write" | "upkeep" | "alerts" | "kubernetes" | "secrets" | "certificate";
  text: string;
}

export interface Setting {
  key: string;
  value: string;
}

export interface ShownDevice {
  id: string;
  kind: "switch" | "adapter" | "router" | "gpu" | "gpu_switch" | "bridge" | "cpu" | "aggregation_node" | "unknown";
  name: string;
  host: string | null;
  model: string | null;
  aliases: string[];
  seen: boolean;
  details: Record<string, string>;
  domain?: string;
  chassis?: string;
  slot?: number;
  tray?: number;
  links: Link[];
  incidents: Incident[];
  thing: "device";
  events: Event[];
}

export interface ShownHost {
  links: Link[];
  incidents: Incident[];
  thing: "host";
  name: string;
  devices: Device[];
  events: Event[];
  place?: string;
}

export interface ShownIncident {
  id: string;
  kind: "adapter" | "gpu" | "gpu_board" | "gpu_fabric" | "host" | "host_down" | "link" | "monitor_blind" | "moved" | "name_clash" | "nvlink_domain" | "outage" | "rebooting" | "storage" | "storm" | "subnet_manager" | "switch" | "switch_down" | "unaccounted" | "unseen";
  state: "open" | "recovering" | "closed";
  subject: string;
  opened: string;
  recovered: string | null;
  summary: string;
  action: string;
  remedy: "clean" | "reseat" | "bounce" | "replace" | "check_port" | "watch" | "clear_counters" | "configure" | "check_power" | "check_subnet_manager" | "check_fabric_manager" | "check_driver" | "check_switch" | "check_board" | "check_switch_tray" | "reset_gpu" | "reseat_card" | "move_back" | "check_hardware" | "rename_host" | "check_monitor" | "check_storage" | "list_incidents" | null;
  fabric: "infiniband" | "nvlink" | "xelink" | "xgmi" | "pcie" | "ethernet";
  severity: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
  gpus: number | null;
  rebooted: boolean;
  rebooted_at: string | null;
  reopened: number;
  jobs: string[];
  members: Member[];
  owner: string | null;
  taken: string | null;
  silenced: boolean;
  links: string[];
  hosts: string[];
  cut_off: string[];
  still_bad: string[];
  thing: "incident";
  merged: string[];
  timeline: Milestone[];
  bad_links: Link[];
  notes: IncidentNote[];
}

export interface ShownLink {
  id: string;
  fabric: "infiniband" | "nvlink" | "xelink" | "xgmi" | "pcie" | "ethernet";
  a: LinkEnd;
  b: LinkEnd | null;
  state: "unknown" | "up" | "init" | "down" | "disabled";
  width: number | null;
  lane_gbps: number | null;
  speed: string | null;
  gbps: number | null;
  expected_gbps: number | null;
  status: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
  reasons: Finding[];
  notes: Finding[];
  since: string;
  sources: string[];
  readings: Reading[];
  modules: FittedModule[];
  queue_starts: Queue | null;
  incidents: Incident[];
  thing: "link";
  repair: LatestRepair | null;
  history: (VerdictRecord | RiseRecord)[];
}

export interface Sign {
  time: string;
  kind: "lifetime_errors" | "pinned" | "rising_errors" | "raw_ber" | "residual_ber" | "fec_bins" | "light" | "heat" | "module" | "incidents";
  text: string;
  end: LinkEnd | null;
  counter?: "symbol_errors" | "link_recoveries" | "link_downs" | "rcv_errors" | "rcv_remote_errors" | "rcv_relay_errors" | "xmit_discards" | "xmit_constraint_errors" | "rcv_constraint_errors" | "link_integrity_errors" | "buffer_overruns" | "vl15_dropped" | "xmit_wait" | "qp1_dropped" | "tx_bytes" | "rx_bytes" | "tx_packets" | "rx_packets" | "tx_unicast_packets" | "rx_unicast_packets" | "tx_multicast_packets" | "rx_multicast_packets" | "replays" | "crc_errors" | "cnp_packets" | "corrected_errors" | "uncorrected_errors" | "link_degrades" | "transport_errors" | "rx_pauses" | "tx_pauses" | "fec_corrected_blocks" | "fec_uncorrected_blocks" | "fec_corrected_symbols" | "effective_errors" | "flit_crc_errors" | "data_crc_errors" | "rx_discards";
  weight: number;
}

export interface Silence {
  id: number;
  state: "pending" | "active" | "ended";
  starts: string;
  ends: string;
  reason: string;
  user: string | null;
  ended_by: string | null;
  scope: string;
  hosts: string[];
  devices: string[];
  links: string[];
  fabrics: string[];
  kinds: string[];
  incidents: string[];
}

export interface SlowestHop {
  host: string;
  gbps: number | null;
  inside_seen: boolean;
  link: Link | null;
}

export interface SlurmSwitch {
  name: string;
  nodes?: string;
  hosts?: string[];
  leaves?: string[];
  children?: string;
  domain?: string;
}

export interface SlurmTopology {
  verdict: "ok" | "warning" | "critical" | "none";
  switches: SlurmSwitch[];
  blocks: SlurmSwitch[];
  block_sizes: number[];
  left_out: LeftOut;
  changes: HostMove[] | null;
}

export interface Socket {
  fabric: "infiniband" | "nvlink" | "xelink" | "xgmi" | "pcie" | "ethernet";
  port: string;
  label: string | null;
  state: "unknown" | "up" | "init" | "down" | "disabled";
}

export interface Source {
  source: string;
  time: string;
  stale: boolean;
  blind: boolean;
  complete: boolean;
  simulated: boolean;
  seen_from: OwnPort[];
  events: "none" | "polling" | "log" | "subscription" | "kernel";
  devices: number;
  ports_up: number;
  ports_with_counters: number;
  ports_saturated: number;
  failure_count: number;
  failures: Failure[];
  unaccounted: Failure[];
  saturated: Failure[];
}

export interface Spoke {
  node: number;
  hub: number;
  links: number;
  unread: number;
  share: number | null;
}

export interface Spot {
  device: string | null;
  name: string;
  port: string | null;
  label?: string;
}

export interface StatusCounts {
  healthy: number;
  degraded: number;
  flapping: number;
  failed: number;
  disabled: number;
  unknown: number;
}

export interface Subnet {
  source: string;
  time: string;
  stale: boolean;
  seen_from: OwnPort | null;
  events: "none" | "polling" | "log" | "subscription" | "kernel";
  verdict: "ok" | "warning" | "critical" | "none";
  master: SubnetManager | null;
  standbys: SubnetManager[];
  managers: SubnetManager[];
  notes: SubnetNote[];
}

export interface SubnetManager {
  device: string;
  name: string;
  host: string | null;
  port: string;
  state: "inactive" | "discovering" | "standby" | "master" | "silent";
  priority: number | null;
  activity: number | null;
}

export interface SubnetNote {
  code: "not_read" | "no_master" | "several_masters" | "stalled" | "no_standby" | "silent_standby" | "sweeps_only";
  text: string;
}

export interface Subnets {
  time: string;
  verdict: "ok" | "warning" | "critical" | "none";
  items: Subnet[];
}

export interface Summary {
  time: string | null;
  verdict: "ok" | "warning" | "critical" | "none";
  simulated: boolean;
  problems: ServerProblem[];
  healthy: number;
  degraded: number;
  flapping: number;
  failed: number;
  disabled: number;
  unknown: number;
  devices: number;
  links: number;
  open_incidents: number;
}

export interface Suspect {
  id: string;
  fabric: "infiniband" | "nvlink" | "xelink" | "xgmi" | "pcie" | "ethernet";
  a: LinkEnd;
  b: LinkEnd | null;
  state: "unknown" | "up" | "init" | "down" | "disabled";
  width: number | null;
  lane_gbps: number | null;
  speed: string | null;
  gbps: number | null;
  expected_gbps: number | null;
  status: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
  reasons: Finding[];
  notes: Finding[];
  since: string;
  downs: number;
  status_now: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown" | null;
  evidence: Evidence[];
  where: "inside_host" | "adapter" | "path";
  share: number | null;
  changed: boolean;
  incidents: string[];
  named?: boolean;
}

export interface Times {
  at: string | null;
  since: string | null;
  until: string | null;
  now: string;
}

export interface Toll {
  since: string;
  until: string;
  opened: number;
  host_hours: number;
  gpu_hours: number | null;
  hosts: number;
  hosts_of_unknown_gpus: number;
  is_watched: boolean;
  is_blind: boolean;
}

export interface Top {
  since: string;
  until: string;
  unread_links: number;
  waits_unread_links: number;
  pauses_unread_links: number;
  items: BusyLink[];
  congested: BusyLink[];
  next: string | null;
}

export interface Topology {
  time: string | null;
  verdict: "ok" | "warning" | "critical" | "none";
  simulated: boolean;
  problems: ServerProblem[];
  summary: Counts;
  not_monitored: number;
  notes: Record<string, number>;
  devices: Device[];
  links: Link[];
  incidents: Incident[];
  coverage: Coverage;
}

export interface Tray {
  host: string;
  chassis: string | null;
  slot: number | null;
  tray: number | null;
  gpus: DomainGpu[];
}

export interface Trend {
  period: Toll;
  before: Toll | null;
  steps: Toll[];
}

export interface Triage {
  since: string;
  until: string;
  job?: string;
  hosts: string[];
  links_checked: number;
  suspect_count: number;
  basis: string;
  coverage: TriageCoverage;
  just_after: FoundAfter[];
  between_rails: Suspect[];
  incidents: Incident[];
  suspects: Suspect[];
  log?: LogReading;
  routes_lost: boolean | null;
}

export interface TriageCoverage {
  complete: boolean;
  not_covered: NotCovered[];
  gaps: Gap[];
}

export interface Unseen {
  unread: number;
  not_monitored: number;
  counters_unread: number;
  saturated: number;
  source_count: number;
  sources: BriefSource[];
}

export interface UplinksLeft {
  device: string;
  name: string;
  host_gbps: number | null;
  cabled: Capacity;
  working: Capacity;
  unread: number;
  left: Capacity;
}

export interface VerdictRecord {
  state: "unknown" | "up" | "init" | "down" | "disabled";
  width: number | null;
  lane_gbps: number | null;
  speed: string | null;
  gbps: number | null;
  expected_gbps: number | null;
  status: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
  reasons: Finding[];
  notes: Finding[];
  time: string;
  kind: "verdict";
  since: string;
}

export interface Verification {
  time: string;
  verdict: "ok" | "warning" | "critical" | "none";
  summary: Record<string, number>;
  plan: PlanCounts | null;
  pattern: PatternCounts | null;
  notes: CablingNote[];
  findings: CablingFault[];
  not_compared: Doubt[];
}

export interface Volumes {
  tx_bytes: number | null;
  rx_bytes: number | null;
  tx_bytes_per_s: Rates | null;
  rx_bytes_per_s: Rates | null;
  at_least: boolean;
}

export interface Watch {
  id: string;
  group: string;
  counters: ("symbol_errors" | "link_recoveries" | "link_downs" | "rcv_errors" | "rcv_remote_errors" | "rcv_relay_errors" | "xmit_discards" | "xmit_constraint_errors" | "rcv_constraint_errors" | "link_integrity_errors" | "buffer_overruns" | "vl15_dropped" | "xmit_wait" | "qp1_dropped" | "tx_bytes" | "rx_bytes" | "tx_packets" | "rx_packets" | "tx_unicast_packets" | "rx_unicast_packets" | "tx_multicast_packets" | "rx_multicast_packets" | "replays" | "crc_errors" | "cnp_packets" | "corrected_errors" | "uncorrected_errors" | "link_degrades" | "transport_errors" | "rx_pauses" | "tx_pauses" | "fec_corrected_blocks" | "fec_uncorrected_blocks" | "fec_corrected_symbols" | "effective_errors" | "flit_crc_errors" | "data_crc_errors" | "rx_discards")[];
  every_s: number;
  max_age_s: number | null;
  max_samples: number | null;
  samples: number;
  sources: number;
  latest: string | null;
  removed?: boolean;
}

export interface WatchSamples {
  id: string;
  group: string;
  counters: ("symbol_errors" | "link_recoveries" | "link_downs" | "rcv_errors" | "rcv_remote_errors" | "rcv_relay_errors" | "xmit_discards" | "xmit_constraint_errors" | "rcv_constraint_errors" | "link_integrity_errors" | "buffer_overruns" | "vl15_dropped" | "xmit_wait" | "qp1_dropped" | "tx_bytes" | "rx_bytes" | "tx_packets" | "rx_packets" | "tx_unicast_packets" | "rx_unicast_packets" | "tx_multicast_packets" | "rx_multicast_packets" | "replays" | "crc_errors" | "cnp_packets" | "corrected_errors" | "uncorrected_errors" | "link_degrades" | "transport_errors" | "rx_pauses" | "tx_pauses" | "fec_corrected_blocks" | "fec_uncorrected_blocks" | "fec_corrected_symbols" | "effective_errors" | "flit_crc_errors" | "data_crc_errors" | "rx_discards")[];
  every_s: number;
  max_age_s: number | null;
  max_samples: number | null;
  samples: number;
  sources: number;
  latest: string | null;
  removed?: boolean;
  items: Sample[];
  next: string | null;
}

export interface WatchedLink {
  id: string;
  fabric: "infiniband" | "nvlink" | "xelink" | "xgmi" | "pcie" | "ethernet";
  a: LinkEnd;
  b: LinkEnd | null;
  state: "unknown" | "up" | "init" | "down" | "disabled";
  width: number | null;
  lane_gbps: number | null;
  speed: string | null;
  gbps: number | null;
  expected_gbps: number | null;
  status: "healthy" | "degraded" | "flapping" | "failed" | "disabled" | "unknown";
  reasons: Finding[];
  notes: Finding[];
  since: string;
  rank: number;
  score: number;
  evidence: Sign[];
}

export interface Watchlist {
  items: WatchedLink[];
  next: string | null;
  time: string | null;
  simulated: boolean;
  working: number;
  listed: number;
  unread: number;
}
