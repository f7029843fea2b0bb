// Package record is the stored format: the key, label and links under which each
// stored message is kept, and the seals that stand in for personal values. A
// record's links follow from its body alone. What records mean is left to others.
package record

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/precept-graph/precept/graph/store"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// The labels.
const (
	LabelEntry    = "Entry" // an entry that is no decision
	LabelDecision = "Decision"
	LabelFact     = "Fact"
	LabelPolicy   = "Policy"
	LabelLoad     = "Load"
	LabelChunk    = "Chunk"
	LabelPersonal = "Personal"
	LabelPointer  = "Pointer"
	LabelScratch  = "Scratch"  // deleted once its load is over, or a day later
	LabelDelivery = "Delivery" // how far a webhook has got; see [DeliveryPrefix]
)

// The types of link.
const (
	LinkIncoming       = "TO"           // an edge's fact, to the node at its far end
	LinkIndexed        = "HAS_VALUE"    // a fact, to an indexed value
	LinkAnswered       = "READ_OF"      // a fact in a live source's answer, to each node that it names
	LinkConfig         = "CONFIGURES"   // an entry that every process must know, to [TenantTarget]
	LinkExpiringConfig = "LASTS"        // an entry that every process must know until some time, to [TenantTarget], in order of that time
	LinkAccess         = "GOVERNS"      // an entry that changes who may do what, to [TenantTarget]
	LinkAbout          = "ABOUT"        // a decision, or a settlement of it, to each of its nodes
	LinkNamed          = "NAMED"        // a refused request, to each node that it named and is not about
	LinkObservedRun    = "RAN_AS"       // an ALLOW that only observing gave, to the digest of its request
	LinkCounts         = "COUNTS_FOR"   // an ALLOW that counts at first, or its redemption or settlement, to each of its nodes
	LinkChanges        = "CHANGES"      // an ALLOW with changes, or its redemption or settlement, to each node or indexed value that they bear on
	linkFollows        = "FOLLOWS"      // a settlement, a vote, a redemption or a use of an approval, to the decision that it is about
	LinkAction         = "OF_ACTION"    // a decision, to its action
	LinkVerdict        = "ANSWERED"     // a decision, to its verdict
	LinkRule           = "DECIDED_BY"   // a decision, to each rule that its reasons name
	LinkObserved       = "OBSERVED_IN"  // an ALLOW whose true verdict is another, to [TenantTarget]
	LinkShadowed       = "SHADOWED_IN"  // a decision that versions in shadow would have changed, to [TenantTarget]
	linkVersionOf      = "VERSION_OF"   // a policy version, to its policy
	linkSupersedes     = "SUPERSEDES"   // a policy version, to the next lower one
	linkOverrides      = "OVERRIDES"    // a policy version, to the policies whose rules it overrides
	LinkErases         = "ERASES_IN"    // an erasure's entry, to [TenantTarget]
	LinkLooked         = "LOOKED_IN"    // a look at personal values, to [TenantTarget]
	linkRepeats        = "REPEATS"      // a heartbeat, to the run of each of its covers lines
	LinkHasFactsOf     = "HAS_FACTS_OF" // a load's entry, to each source of its facts
	LinkDigest         = "IDENTIFIES"   // the digest of a load, to that load
)

// TenantTarget is the target of the links that concern it as a whole.
const TenantTarget = "tenant"

// HostActor is the actor of what a process does by itself.
const HostActor = "precept"

// TenantSwitch is the kind of the kill switch that stops everything.
const TenantSwitch = "tenant"

// The prefixes of keys.
const (
	EntryPrefix   = "e/" // revision
	FactPrefix    = "f/" // node, load, seq
	CommitPrefix  = "l/" // load
	DuePrefix     = "h/" // time, revision
	ErasingPrefix = "q/" // revision: an erasure that has not ended
	UploadPrefix  = "u/" // id: a piece of a file
	StagingPrefix = "s/" // load: it has staged facts, and may not have ended
	TouchedPrefix = "t/" // load, page: what a large load changes
)

// The prefixes of the links' other targets.
const (
	nodePrefix    = "n/"
	actionPrefix  = "a/"
	verdictPrefix = "v/"
	rulePrefix    = "r/"
	valuePrefix   = "x/"
	policyPrefix  = "p/" // name, and for a version its number
	sourcePrefix  = "o/"
	requestPrefix = "m/"
	runPrefix     = "b/"
)

// sep ends an id within a key. No id holds a control character.
const sep = "\x1f"

const (
	chunkPrefix    = "c/"
	personalSuffix = "/p"
)

// Order returns a number as text that sorts as numbers do.
func Order(n uint64) string { return withOrder("", n) }

func withOrder(prefix string, n uint64) string {
	return string(hex.AppendEncode(append(make([]byte, 0, 32), prefix...), binary.BigEndian.AppendUint64(make([]byte, 0, 8), n)))
}

// EntryKey returns the key of the entry at a revision.
func EntryKey(revision uint64) string { return withOrder(EntryPrefix, revision) }

// EntryRange returns the entries from one revision to another, both included, with their personal values.
func EntryRange(first, last uint64) store.Range {
	return store.Range{From: EntryKey(first), To: EntryKey(last + 1)}
}

// PersonalKey returns the key of the personal values of a fact or an entry, which is their owner. It
// comes straight after the owner's key, so one scan reads both.
func PersonalKey(owner string) string { return owner + personalSuffix }

// RangeWithPersonal returns a fact or an entry with its personal values.
func RangeWithPersonal(owner string) store.Range {
	return store.Range{From: owner, To: PersonalKey(owner) + "/"}
}

// RevisionIn returns the revision in the key of an entry, or of its personal values.
func RevisionIn(key string) (uint64, error) {
	return strconv.ParseUint(strings.TrimSuffix(strings.TrimPrefix(key, EntryPrefix), personalSuffix), 16, 64)
}

// UploadsUntil returns the pieces that were uploaded up to a time. An id starts with its second, in five bytes.
func UploadsUntil(micros int64) store.Range {
	return store.Range{From: UploadPrefix, To: UploadPrefix + Order(uint64(max(0, micros)/1e6 + 1))[6:]}
}

// ErasingKey returns the key of the pointer to an erasure. It is deleted once that has ended.
func ErasingKey(revision uint64) string { return ErasingPrefix + Order(revision) }

// NodeRange returns a node's facts, with their personal values.
func NodeRange(node string) store.Range { return store.Prefix(FactPrefix + node + sep) }

// FactKey returns the key of a fact.
func FactKey(node string, load []byte, seq uint32) string {
	if IsAnswer(load) {
		return AnswerRange(load).From + Order(uint64(seq))[8:]
	}
	return FactPrefix + node + sep + hex.EncodeToString(load) + Order(uint64(seq))[8:]
}

// CommitKey returns the key of the record that makes a load's facts visible.
func CommitKey(load []byte) string { return CommitPrefix + hex.EncodeToString(load) }

// ChunkRange returns the chunks of a load.
func ChunkRange(load []byte) store.Range {
	return store.Prefix(chunkPrefix + hex.EncodeToString(load) + "/")
}

// ChunkKey returns the key of a load's nth chunk.
func ChunkKey(load []byte, n uint32) string { return ChunkRange(load).From + Order(uint64(n)) }

// TouchedRange returns the pages that list what a large load changes.
func TouchedRange(load []byte) store.Range {
	return store.Prefix(TouchedPrefix + hex.EncodeToString(load) + "/")
}

// TouchedKey returns the key of the nth of those pages.
func TouchedKey(load []byte, n uint32) string { return TouchedRange(load).From + Order(uint64(n)) }

// DigestKey returns the key of the pointer to the dated load with this digest.
func DigestKey(digest []byte) string { return "d/" + hex.EncodeToString(digest) }

// SignedEventKey returns the key of the pointer to the load of the signed event with this fingerprint.
func SignedEventKey(fingerprint []byte) string { return "w/" + hex.EncodeToString(fingerprint) }

// HashKeyKey returns the key of the pointer to the first load whose ids were hashed with
// the key that has this mark. With no mark, it is that of the first with any hashed id.
func HashKeyKey(mark string) string { return "k/" + mark }

// FactOf returns the node and the seq in the key of a fact.
func FactOf(key string) (node string, seq uint32) {
	node, rest, _ := strings.Cut(strings.TrimPrefix(key, FactPrefix), sep)
	n, _ := strconv.ParseUint(rest[max(0, len(rest)-8):], 16, 32)
	return node, uint32(n)
}

// IdempotencyKey returns the key of the pointer to the decision that an agent's key is bound to.
func IdempotencyKey(agent, key string) string { return "i/" + digest(agent, key) }

// FollowUpKey is [IdempotencyKey] for a request that follows a decision: the use of its approval, or of its permit.
func FollowUpKey(caller, key string, decision uint64) string {
	return "i/" + digest(caller, key, Order(decision))
}

// RetryKey is [IdempotencyKey] for a key whose ALLOW, at a revision, only observing gave, and which
// is decided anew. approved tells the answer that ends a review from the one that opened it.
func RetryKey(observed uint64, approved bool) string {
	return MilestoneKey(observed, Milestone("anew/"+strconv.FormatBool(approved)))
}

// A Milestone is something that happens to a decision at most once.
type Milestone string

// The milestones. Each outcome status is one too; see [OutcomeKey].
const (
	PermitRedeemed Milestone = "spent" // its permit was redeemed
	ApprovalUsed   Milestone = "used"  // its approval was used

	ErasureCompleted Milestone = "completed" // of an erasure: its second entry was written
)

// MilestoneKey returns the key of the pointer to the entry with which a decision reached a milestone.
func MilestoneKey(decision uint64, s Milestone) string {
	return "g/" + Order(decision) + "/" + string(s)
}

// OutcomeKey returns the key of the pointer to the settlement that gave an ALLOW a status.
// Stored keys spell the status as in "FATE_SUCCEEDED".
func OutcomeKey(allow uint64, status storedv1.OutcomeStatus) string {
	return MilestoneKey(allow, Milestone("FATE_"+statusName(status)))
}

func statusName(status storedv1.OutcomeStatus) string {
	return strings.TrimPrefix(status.String(), "OUTCOME_STATUS_")
}

// DueKey returns the key of the pointer to an ALLOW whose permit lapses at a time. It is deleted once that is settled.
func DueKey(at int64, decision uint64) string {
	return DuePrefix + Order(uint64(max(0, at))) + Order(decision)
}

// TaskKey returns the key of the pointer to an agent's first credential for a task. With no agent, it is anyone's.
func TaskKey(task, agent string) string { return "j/" + digest(task, agent) }

// NodeTarget returns the link target of a node.
func NodeTarget(id string) string { return nodePrefix + id }

// ActionTarget returns the link target of an action. The name is the caller's, and may be anything.
func ActionTarget(name string) string {
	return string(strconv.AppendQuote(append(make([]byte, 0, 64), actionPrefix...), name))
}

// SourceTarget returns the link target of a source.
func SourceTarget(name string) string { return sourcePrefix + name }

// RuleTarget returns the link target of a rule, such as "refunds.standard#window".
func RuleTarget(name string) string { return rulePrefix + name }

// IndexedValueTarget returns the link target of a value, in JSON, of an indexed property such as "Order.status".
func IndexedValueTarget(property, json string) string {
	return valuePrefix + property + "/" + digest(json)
}

// OrdersWithPrefix returns the range of the links that are grouped under an edge's or an action's name.
func OrdersWithPrefix(name string) store.Range { return store.Prefix(name + sep) }

func digest(parts ...string) string {
	var b []byte
	for _, p := range parts {
		b = append(binary.AppendUvarint(b, uint64(len(p))), p...)
	}
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:])
}
