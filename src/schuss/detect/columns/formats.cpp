#include "schuss/detect/columns/formats.h"

#include <algorithm>
#include <map>

#include "schuss/base/text.h"
#include "schuss/data/table.h"
#include "schuss/io/text/text_lines.h"

namespace schuss::detect {

// The names are those of Zeek, Suricata, Argus, nfdump, SiLK, pmacct, GoFlow, NFStream, NetFlow 9,
// IPFIX, AWS and Google's VPC logs, the Elastic Common Schema and OCSF.
constexpr std::array<RoleFacts, kRoles> kRoleFacts = {{
    {"time", "a time",
     "flow.start,event.start,ts,timestamp,stime,start_time,time,datetime,first_seen,"
     "flow_start_milliseconds,flow_start_seconds,flow_start_microseconds,flow_start_nanoseconds,"
     "t_first,date_first_seen,date_flow_start,timestamp_start,time_flow_start_ns,"
     "time_flow_start,bidirectional_first_seen_ms,start,unix_secs,export_time,first_switched,"
     "flowStartSysUpTime,first"},
    {"id", "an identifier", "uid,flow_id,id"},
    {"source", "an address",
     "id.orig_h,src_ip,source_ip,src_addr,source_address,saddr,ipv4_src_addr,src_host,client_ip,"
     "src,source,sa,src4_addr,sourceIPv4Address,src_ip_addr,src_ip_address,source_ip_address,"
     "source_addr,src_address,ip_src,sip,orig_h,src_endpoint.ip,src6_addr,ipv6_src_addr,"
     "sourceIPv6Address"},
    {"source_port", "a port that the client picks at random",
     "id.orig_p,src_port,source_port,sport,l4_src_port,client_port,sp,src_pt,sourceTransportPort,"
     "port_src,orig_p,src_endpoint.port,tcpSourcePort,udpSourcePort"},
    {"destination", "an address",
     "id.resp_h,dest_ip,dst_ip,destination_ip,dst_addr,destination_address,daddr,ipv4_dst_addr,"
     "dst_host,server_ip,dst,dest,destination,da,dst4_addr,destinationIPv4Address,dst_ip_addr,"
     "dst_ip_address,destination_ip_address,dest_addr,dst_address,ip_dst,dip,resp_h,"
     "dst_endpoint.ip,dst6_addr,ipv6_dst_addr,destinationIPv6Address"},
    {"destination_port", "",
     "id.resp_p,dest_port,dst_port,destination_port,dport,dsport,l4_dst_port,server_port,port,dp,"
     "dst_pt,destinationTransportPort,port_dst,resp_p,dst_endpoint.port,tcpDestinationPort,"
     "udpDestinationPort"},
    {"label", "the label", "label,labels,class,is_attack,is_malicious,malicious"},
    {"kind", "restates the label",
     "detailed-label,det_label,attack_cat,attack_category,attack_type,attack_name,attack"},
    {"source6", "an address"},
    {"destination6", "an address"},
    {"event", "the type of record"},
}};

constexpr std::string_view kSuricata = "Suricata EVE";
constexpr NameList kBenignLabels = "benign,normal,0,false";
constexpr NameList kNoLabels = "NeedManualLabel,No Label,unknown,unlabeled,unlabelled,none";
constexpr NameList kAttackFlags = "1,true";
constexpr NameList kRowNumbers = "row_number,row_num";
constexpr NameList kProtocolColumns =
    "proto,protocol,ip_proto,pr,prot,protocolIdentifier,network.transport,network.iana_number,"
    "connection.protocol,connection_info.protocol_num";
// These follow the records of NetFlow 5 and 9, IANA's list of IPFIX's elements, and AWS's fields.
constexpr NameList kCodeColumns =
    "tcp_flags,tcpControlBits,client_tcp_flags,server_tcp_flags,tos,src_tos,dst_tos,"
    "ipClassOfService,icmp_type,icmp_code,icmpTypeCodeIPv4,icmpTypeCodeIPv6,input_snmp,output_snmp,"
    "ingressInterface,egressInterface,flowEndReason,flowDirection,forwardingStatus,"
    "ip_protocol_version,ipVersion,traffic-path,icmpTypeIPv4,icmpCodeIPv4,icmpTypeIPv6,"
    "icmpCodeIPv6,igmpType,postIpClassOfService,ipDiffServCodePoint,ipPrecedence,fragmentFlags,"
    "ipv6ExtensionHeaders,tcpOptions,biflowDirection,firewallEvent,natEvent,ethernetType,"
    "ingressPhysicalInterface,egressPhysicalInterface,ingressVRFID,egressVRFID,"
    "tcpDestinationPort,udpDestinationPort,server.port,nextHeaderIPv6,ipv4Options,"
    "postIpDiffServCodePoint,postIpPrecedence,dot1qPriority,natType,ingressInterfaceType,"
    "egressInterfaceType";
constexpr NameList kExporterColumns =
    "sys_uptime,unix_secs,unix_nsecs,flow_sequence,flow_seq_num,engine_type,engine_id,"
    "sampling_interval,sampling_algorithm,first_switched,last_switched,flowStartSysUpTime,"
    "flowEndSysUpTime,systemInitTimeMilliseconds,src_as,dst_as,bgpSourceAsNumber,"
    "bgpDestinationAsNumber,src_mask,dst_mask,sourceIPv4PrefixLength,destinationIPv4PrefixLength,"
    "sourceIPv6PrefixLength,destinationIPv6PrefixLength,flowLabelIPv6,bgpNextAdjacentAsNumber,"
    "bgpPrevAdjacentAsNumber,flowActiveTimeout,flowIdleTimeout,exportedOctetTotalCount,"
    "exportedMessageTotalCount,exportedFlowRecordTotalCount,samplingPacketInterval,"
    "samplingPacketSpace,exporterTransportPort,collectorTransportPort,postNAPTSourceTransportPort,"
    "postNAPTDestinationTransportPort,flowStartDeltaMicroseconds,flowEndDeltaMicroseconds,"
    "tcpSequenceNumber,tcpAcknowledgementNumber,fragmentIdentification,rtpSequenceNumber,IPSecSPI,"
    "samplerMode,samplerRandomInterval,samplingTimeInterval,samplingTimeSpace,samplingSize,"
    "samplingPopulation,samplingProbability,selectorAlgorithm,flowKeyIndicator,exportInterface,"
    "exportProtocolVersion,exportTransportProtocol,observedFlowTotalCount,ignoredPacketTotalCount,"
    "ignoredOctetTotalCount,notSentFlowTotalCount,notSentPacketTotalCount,notSentOctetTotalCount,"
    "portRangeStart,portRangeEnd,"
    // The Elastic Common Schema's.
    "source.as.number,destination.as.number,source.nat.port,destination.nat.port,event.sequence";
constexpr NameList kSentBytesColumns =
    "orig_bytes,orig_ip_bytes,bytes_toserver,src_bytes,sbytes,Total Length of Fwd Packets,"
    "Subflow Fwd Bytes,source.bytes,initiatorOctets,bytes_sent,src2dst_bytes,bytes_out,in_bytes,"
    "ibyt,dOctets,octetDeltaCount,octetTotalCount,bytes";
constexpr NameList kCaseSensitiveColumns = "history,conn.history,zeek.connection.history";
constexpr NameList kVagueTimeNames = "time,start,first";

namespace {

constexpr FlowFormat kKnownFormats[] = {
    {.name = "NSL-KDD",
     .signature = "protocol_type,service,flag,src_bytes,dst_host_srv_count",
     .columns = "duration,protocol_type,service,flag,src_bytes,dst_bytes,land,wrong_fragment,"
                "urgent,hot,num_failed_logins,logged_in,num_compromised,root_shell,su_attempted,"
                "num_root,num_file_creations,num_shells,num_access_files,num_outbound_cmds,"
                "is_host_login,is_guest_login,count,srv_count,serror_rate,srv_serror_rate,"
                "rerror_rate,srv_rerror_rate,same_srv_rate,diff_srv_rate,srv_diff_host_rate,"
                "dst_host_count,dst_host_srv_count,dst_host_same_srv_rate,dst_host_diff_srv_rate,"
                "dst_host_same_src_port_rate,dst_host_srv_diff_host_rate,dst_host_serror_rate,"
                "dst_host_srv_serror_rate,dst_host_rerror_rate,dst_host_srv_rerror_rate,label,"
                "difficulty",
     .categories = "protocol_type,service,flag",
     .restate_label = "difficulty,difficulty_level,level"},

    // The training and testing sets have a header. The four full files have these columns and none.
    {.name = "UNSW-NB15",
     .signature = "dur,proto,service,state,sbytes,dbytes",
     .columns = "srcip,sport,dstip,dsport,proto,state,dur,sbytes,dbytes,sttl,dttl,sloss,dloss,"
                "service,sload,dload,spkts,dpkts,swin,dwin,stcpb,dtcpb,smean,dmean,trans_depth,"
                "response_body_len,sjit,djit,stime,ltime,sinpkt,dinpkt,tcprtt,synack,ackdat,"
                "is_sm_ips_ports,ct_state_ttl,ct_flw_http_mthd,is_ftp_login,ct_ftp_cmd,ct_srv_src,"
                "ct_srv_dst,ct_dst_ltm,ct_src_ltm,ct_src_dport_ltm,ct_dst_sport_ltm,"
                "ct_dst_src_ltm,attack_cat,label",
     .categories = "proto,service,state",
     .identifiers = "stcpb,dtcpb"},  // TCP's first sequence numbers.

    {.name = "CIC-IDS",
     .signature = "Flow Duration,Total Fwd Packets,Flow IAT Mean",
     .identifiers = "Src IP dec,Dst IP dec",
     .restate_label = "Attempted Category"},

    // Conn::Info, in Zeek's base/protocols/conn/main.zeek.
    {.name = "Zeek conn.log",
     .signature = "id.orig_h,id.resp_h,proto,conn_state",
     .features = "id.resp_p,proto,service,duration,orig_bytes,resp_bytes,conn_state,missed_bytes,"
                 "history,orig_pkts,orig_ip_bytes,resp_pkts,resp_ip_bytes",
     .categories = "proto,service,conn_state,history",
     .optional = "service,duration,orig_bytes,resp_bytes,history",
     .identifiers = "tunnel_parents,community_id"},

    // "Eve JSON Format", in Suricata's user guide. ICMP flows have no ports.
    {.name = kSuricata,
     .signature = "event_type,flow.pkts_toserver,flow.bytes_toserver",
     .features = "dest_port,proto,app_proto,flow.pkts_toserver,flow.pkts_toclient,"
                 "flow.bytes_toserver,flow.bytes_toclient,flow.age,flow.state,tcp.tcp_flags_ts,"
                 "tcp.tcp_flags_tc",
     .categories = "proto,app_proto,flow.state,tcp.tcp_flags_ts,tcp.tcp_flags_tc",
     .optional = "src_port,dest_port,app_proto,flow.state,tcp.tcp_flags_ts,tcp.tcp_flags_tc",
     .identifiers = "community_id",
     .restate_label = "flow.alerted",
     .event_key = "event_type",
     .event = "flow",
     .event_columns = "flow.start,flow_id,src_ip,dest_ip"},

    // A record whose status is NODATA or SKIPDATA stands for an interval, and not for a flow.
    {.name = "AWS VPC flow log",
     .signature = "srcaddr,dstaddr,log-status",
     .columns = "version,account-id,interface-id,srcaddr,dstaddr,srcport,dstport,protocol,packets,"
                "bytes,start,end,action,log-status",
     .categories = "action",
     .identifiers = "version",
     .event_key = "log-status",
     .event = "OK",
     .is_one_way = true},

    {.name = "NetFlow 5",
     .signature = "srcaddr,dstaddr,dPkts,dOctets",
     .categories = "input,output",
     .identifiers = "version,count,first,last,pad1,pad2",
     .is_one_way = true},

    // What `nfdump -o csv` writes.
    {.name = "nfdump",
     .signature = "ts,td,sa,da,dp,pr,flg,ipkt,ibyt",
     .features = "td,dp,pr,flg,stos,ipkt,ibyt,opkt,obyt,in,out",
     .categories = "pr,flg,stos,in,out",
     .is_one_way = true},

    // As CTU-13 has them. Its background flows are those that nobody has judged.
    {.name = "Argus",
     .signature = "StartTime,Dur,Proto,SrcAddr,DstAddr,State,TotPkts",
     .benign = "flow=*Normal*",
     .unlabelled = "flow=*Background*"},
};

constexpr FlowFormat kOtherTable = {.name = "table"};

// Other names of a column, each with the usual one.
constexpr NameList kRenamedColumns =
    // CSE-CIC-IDS2018's, and CIC-IDS2017's.
    "Src IP=Source IP,Dst IP=Destination IP,Src Port=Source Port,Dst Port=Destination Port,"
    "Tot Fwd Pkts=Total Fwd Packets,Tot Bwd Pkts=Total Backward Packets,"
    "TotLen Fwd Pkts=Total Length of Fwd Packets,TotLen Bwd Pkts=Total Length of Bwd Packets,"
    "Fwd Pkt Len Max=Fwd Packet Length Max,Fwd Pkt Len Min=Fwd Packet Length Min,"
    "Fwd Pkt Len Mean=Fwd Packet Length Mean,Fwd Pkt Len Std=Fwd Packet Length Std,"
    "Bwd Pkt Len Max=Bwd Packet Length Max,Bwd Pkt Len Min=Bwd Packet Length Min,"
    "Bwd Pkt Len Mean=Bwd Packet Length Mean,Bwd Pkt Len Std=Bwd Packet Length Std,"
    "Flow Byts/s=Flow Bytes/s,Flow Pkts/s=Flow Packets/s,Fwd IAT Tot=Fwd IAT Total,"
    "Bwd IAT Tot=Bwd IAT Total,Fwd Header Len=Fwd Header Length,Bwd Header Len=Bwd Header Length,"
    "Fwd Pkts/s=Fwd Packets/s,Bwd Pkts/s=Bwd Packets/s,Pkt Len Min=Min Packet Length,"
    "Pkt Len Max=Max Packet Length,Pkt Len Mean=Packet Length Mean,Pkt Len Std=Packet Length Std,"
    "Pkt Len Var=Packet Length Variance,FIN Flag Cnt=FIN Flag Count,SYN Flag Cnt=SYN Flag Count,"
    "RST Flag Cnt=RST Flag Count,PSH Flag Cnt=PSH Flag Count,ACK Flag Cnt=ACK Flag Count,"
    "URG Flag Cnt=URG Flag Count,ECE Flag Cnt=ECE Flag Count,Pkt Size Avg=Average Packet Size,"
    "Fwd Seg Size Avg=Avg Fwd Segment Size,Bwd Seg Size Avg=Avg Bwd Segment Size,"
    "Fwd Byts/b Avg=Fwd Avg Bytes/Bulk,Fwd Pkts/b Avg=Fwd Avg Packets/Bulk,"
    "Fwd Blk Rate Avg=Fwd Avg Bulk Rate,Bwd Byts/b Avg=Bwd Avg Bytes/Bulk,"
    "Bwd Pkts/b Avg=Bwd Avg Packets/Bulk,Bwd Blk Rate Avg=Bwd Avg Bulk Rate,"
    "Subflow Fwd Pkts=Subflow Fwd Packets,Subflow Fwd Byts=Subflow Fwd Bytes,"
    "Subflow Bwd Pkts=Subflow Bwd Packets,Subflow Bwd Byts=Subflow Bwd Bytes,"
    "Init Fwd Win Byts=Init_Win_bytes_forward,Init Bwd Win Byts=Init_Win_bytes_backward,"
    "Fwd Act Data Pkts=act_data_pkt_fwd,Fwd Seg Size Min=min_seg_size_forward,"
    // Those that CICFlowMeter 4 writes.
    "Total Fwd Packet=Total Fwd Packets,Total Bwd packets=Total Backward Packets,"
    "Total Length of Fwd Packet=Total Length of Fwd Packets,"
    "Total Length of Bwd Packet=Total Length of Bwd Packets,Packet Length Min=Min Packet Length,"
    "Packet Length Max=Max Packet Length,CWR Flag Count=CWE Flag Count,"
    "Fwd Segment Size Avg=Avg Fwd Segment Size,Bwd Segment Size Avg=Avg Bwd Segment Size,"
    "Fwd Bytes/Bulk Avg=Fwd Avg Bytes/Bulk,Fwd Packet/Bulk Avg=Fwd Avg Packets/Bulk,"
    "Fwd Bulk Rate Avg=Fwd Avg Bulk Rate,Bwd Bytes/Bulk Avg=Bwd Avg Bytes/Bulk,"
    "Bwd Packet/Bulk Avg=Bwd Avg Packets/Bulk,Bwd Bulk Rate Avg=Bwd Avg Bulk Rate,"
    "Fwd Init Win Bytes=Init_Win_bytes_forward,Bwd Init Win Bytes=Init_Win_bytes_backward,"
    // Those of UNSW-NB15's list of features, and of its training set.
    "smeansz=smean,dmeansz=dmean,res bdy len=response_body_len,Sintpkt=sinpkt,Dintpkt=dinpkt";

// An en dash, and what becomes of it in Windows-1252 and after one or two wrong conversions.
constexpr std::string_view kDashes[] = {"\u2013", "\u0096", "\ufffd", "\u00ef\u00bf\u00bd"};

}  // namespace

std::string_view without_prefix(std::string_view name) {
  return name.substr(name.find_last_of(".:") + 1);
}

std::vector<std::string> NameList::names() const {
  return empty() ? std::vector<std::string>() : split(names_, ',');
}

bool NameList::has(std::string_view name) const {
  const std::string column(name);
  return find_in({&column, 1}).has_value();
}

bool NameList::has_ending_of(std::string_view name) const {
  return has(name) || has(without_prefix(name));
}

std::optional<std::size_t> NameList::find_in(std::span<const std::string> columns) const {
  for (const std::size_t place : match_names(names(), columns)) {
    if (place < columns.size()) return place;
  }
  return std::nullopt;
}

std::optional<std::size_t> find_role(std::size_t role, std::span<const std::string> columns) {
  const NameList& names = kRoleFacts[role].names;
  if (const auto place = names.find_in(columns); place || role >= kLabel) return place;
  // A short name says too little after a prefix: source.port is not the destination's.
  std::vector<std::string> endings;
  for (const std::string& column : columns) {
    const std::string ending(without_prefix(column));
    const bool is_compound = ending.size() > 15 || ending.find_first_of("_4") != ending.npos;
    endings.push_back(ending.size() > 5 && is_compound ? ending : "");
  }
  return names.find_in(endings);
}

std::span<const FlowFormat> known_formats() { return kKnownFormats; }

const FlowFormat& format_with(std::span<const std::string> columns) {
  std::vector<std::string> usual(columns.size());
  std::ranges::transform(columns, usual.begin(), usual_column_name);
  for (const FlowFormat& format : kKnownFormats) {
    const std::vector<std::size_t> places = match_names(format.signature.names(), usual);
    if (std::ranges::count(places, usual.size()) == 0) return format;
  }
  return kOtherTable;
}

const FlowFormat& format_named(std::string_view name) {
  const auto* const found = std::ranges::find(kKnownFormats, name, &FlowFormat::name);
  return found == std::end(kKnownFormats) ? kOtherTable : *found;
}

bool counts_uptime(std::span<const std::string> columns, std::size_t column) {
  return NameList("first_switched,flowStartSysUpTime").has_ending_of(columns[column]) ||
         (NameList("first").has(columns[column]) && NameList("dOctets").find_in(columns));
}

std::string ipv6_twin(std::string name) {
  const std::size_t digit = name.find('4');
  if (digit == name.npos) return "";
  name[digit] = '6';
  return name;
}

std::string_view protocol_name(std::string_view text) {
  constexpr std::pair<std::string_view, std::string_view> kNames[] = {{"1", "icmp"},
                                                                      {"2", "igmp"},
                                                                      {"6", "tcp"},
                                                                      {"17", "udp"},
                                                                      {"41", "ipv6"},
                                                                      {"47", "gre"},
                                                                      {"50", "esp"},
                                                                      {"51", "ah"},
                                                                      {"58", "ipv6-icmp"},
                                                                      {"icmp6", "ipv6-icmp"},
                                                                      {"icmpv6", "ipv6-icmp"},
                                                                      {"89", "ospf"},
                                                                      {"103", "pim"},
                                                                      {"112", "vrrp"},
                                                                      {"132", "sctp"}};
  for (const auto& [other, name] : kNames) {
    if (text == other) return name;
  }
  return text;
}

std::string usual_column_name(const std::string& name) {
  static const auto renamed = [] {
    std::map<std::string, std::string> pairs;
    for (const std::string& pair : kRenamedColumns.names()) {
      const std::vector<std::string> sides = split(pair, '=');
      pairs[lower_case(sides[0])] = sides[1];
    }
    return pairs;
  }();
  std::string key = lower_case(name);
  std::ranges::replace(key, '_', ' ');
  const auto found = renamed.find(key);
  return found == renamed.end() ? name : found->second;
}

std::string tidy_label(std::string_view label) {
  std::string tidy = as_utf8(label);
  for (const std::string_view dash : kDashes) {
    for (std::size_t at = tidy.find(dash); at != tidy.npos; at = tidy.find(dash, at)) {
      tidy.replace(at, dash.size(), "-");
    }
  }
  if (tidy.size() > 1 && tidy.ends_with('.')) tidy.pop_back();
  return tidy;
}

}  // namespace schuss::detect
