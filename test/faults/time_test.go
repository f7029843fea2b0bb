package faults

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const holdsCovered = `{"covers":["holds"],"source":"erp","valid_from":"always","as_of":"2026-01-01"}`

// membership returns a line on customer 7's plan, with further keys.
func membership(keys string) string {
	return `{"edge":"holds","from":"Customer/7","to":"Plan/plus","source":"erp",` + keys + `}`
}

// expectMember checks the verdicts at some times, with the loads made in order and in reverse.
func expectMember(t *testing.T, want map[string]preceptv1.Verdict, loads ...string) {
	t.Helper()
	for range 2 {
		tt := shop(t, requiring(isMember), append([]string{holdsCovered}, loads...)...)
		for at, verdict := range want {
			if got := tt.Ask(refundAt(t, at)).GetVerdict(); got != verdict {
				t.Errorf("at %s: got %s, want %s, after\n%s", at, got, verdict, strings.Join(loads, "\nand then\n"))
			}
		}
		slices.Reverse(loads)
	}
}

func TestEventsThatCrossKeepTheirOrder(t *testing.T) {
	const held = `{"node":"Order/1","props":{"hold":true},"source":"legal","as_of":"2026-08-15T10:10:00Z"}`
	for name, late := range map[string]string{
		"false":          `{"node":"Order/1","props":{"hold":false},"source":"legal","as_of":"2026-08-15T10:05:00Z"}`,
		"null":           `{"node":"Order/1","props":{"hold":null},"source":"legal","as_of":"2026-08-15T10:05:00Z"}`,
		"a later start":  `{"node":"Order/1","props":{"hold":false},"source":"legal","as_of":"2026-08-15T10:05:00Z","valid_from":"2026-08-15T11:00:00Z"}`,
		"another offset": `{"node":"Order/1","props":{"hold":false},"source":"legal","as_of":"2026-08-15T12:05:00+02:00"}`,
		"a correction":   `{"node":"Order/1","props":{"hold":false},"correction":true,"source":"legal","as_of":"2026-08-15T10:05:00Z"}`,
		"a retraction":   `{"node":"Order/1","retract":true,"source":"legal","as_of":"2026-08-15T10:05:00Z"}`,
		"a snapshot":     `{"covers":["Order.hold"],"snapshot":true,"source":"legal","as_of":"2026-08-15T10:05:00Z"}`,
	} {
		t.Run(name, func(t *testing.T) {
			for _, loads := range [][]string{{held, late}, {late, held}} {
				shop(t, requiring("!args.order.?hold.orValue(false)"), loads...).Expect(refund("1.00 EUR"), deny, "RULE_FAILED")
			}
		})
	}
}

func TestASnapshotKeepsNothingElse(t *testing.T) {
	july := membership(`"valid_from":"2026-07-01","as_of":"2026-05-01"`)
	for name, what := range map[string]string{
		"of the edge": `["holds"]`, "of everything": `["*"]`, "of the customer": `["holds"],"of":"Customer/7"`, "of the plan": `["holders"],"of":"Plan/plus"`,
	} {
		t.Run(name, func(t *testing.T) {
			snapshot := `{"covers":` + what + `,"snapshot":true,"source":"erp","as_of":"2026-06-01"}`
			if name == "of everything" {
				snapshot = lines(snapshot, basics)
			}
			expectMember(t, map[string]preceptv1.Verdict{"2026-08-01": deny, "2026-09-01": allow}, july, lines(membership(`"valid_from":"2026-09-01"`), snapshot))
			expectMember(t, map[string]preceptv1.Verdict{"2026-08-01": deny, "2026-09-01": deny}, july, snapshot)
			expectMember(t, map[string]preceptv1.Verdict{"2026-05-31": allow, "2026-06-01": deny}, membership(`"as_of":"2026-05-01"`), snapshot)
		})
	}
}

func TestABackwardIntervalIsRefused(t *testing.T) {
	for name, bad := range map[string]string{
		"no start":         membership(`"valid_to":"2020-01-01"`),
		"an end before":    membership(`"valid_from":"2026-02-01","valid_to":"2026-01-01"`),
		"an empty one":     membership(`"valid_from":"2026-02-01","valid_to":"2026-02-01T01:00:00+01:00"`),
		"a retraction":     membership(`"retract":true,"valid_to":"2020-01-01"`),
		"a property":       `{"node":"Order/1","props":{"hold":true},"source":"legal","valid_to":"2020-01-01"}`,
		"a cover":          `{"covers":["holds"],"source":"erp","valid_to":"2020-01-01"}`,
		"under a snapshot": lines(membership(`"as_of":"2026-01-01","valid_to":"2026-02-01"`), `{"covers":["holds"],"snapshot":true,"source":"erp"}`),
	} {
		t.Run(name, func(t *testing.T) {
			tt := shop(t, requiring(isMember), holdsCovered)
			_, err := tt.TryFacts(membership(`"key":"sound"`), bad)
			expectRefusal(t, err, "facts.jsonl:2: valid_to")
			tt.Expect(refund("1.00 EUR"), deny, "RULE_FAILED")
		})
	}
}

func TestAGapIsNotFilled(t *testing.T) {
	const january, march = `"valid_from":"2026-01-01","valid_to":"2026-02-01"`, `"valid_from":"2026-03-01","valid_to":"2026-04-01"`
	for name, loads := range map[string][]string{
		"one load":     {lines(membership(march), membership(january))},
		"two loads":    {membership(january + `,"as_of":"2026-01-01"`), membership(march + `,"as_of":"2026-03-01"`)},
		"two keys":     {membership(march + `,"key":"b"`), membership(january + `,"key":"a"`)},
		"a correction": {membership(march + `,"as_of":"2026-03-01"`), membership(january + `,"correction":true`)},
		"a retraction": {
			membership(`"valid_from":"2026-01-01","valid_to":"2026-04-01","as_of":"2026-01-01"`),
			membership(`"valid_from":"2026-02-01","valid_to":"2026-03-01","retract":true`),
		},
	} {
		t.Run(name, func(t *testing.T) {
			expectMember(t, map[string]preceptv1.Verdict{
				"2026-01-31T23:59:59Z": allow, "2026-02-01": deny, "2026-02-28T23:59:59Z": deny, "2026-03-01": allow, "2026-04-01": deny,
			}, loads...)
		})
	}
}

func TestShorteningTakesEffect(t *testing.T) {
	for name, again := range map[string]string{
		"the same start":   `"valid_from":"2026-01-01","valid_to":"2026-05-01"`,
		"an earlier start": `"valid_from":"always","valid_to":"2026-05-01"`,
		"a later start":    `"valid_from":"2026-04-01","valid_to":"2026-05-01"`,
		"a retraction":     `"valid_from":"2026-05-01","retract":true`,
	} {
		t.Run(name, func(t *testing.T) {
			expectMember(t, map[string]preceptv1.Verdict{"2026-03-01": allow, "2026-04-30": allow, "2026-05-01": deny, "2026-06-01": deny},
				membership(`"valid_from":"2026-01-01","as_of":"2026-01-01"`), membership(again))
		})
	}
}

func TestTodayIsInThePolicysZone(t *testing.T) {
	for _, c := range []struct {
		zone, at string
		want     preceptv1.Verdict
	}{
		{"America/Sao_Paulo", "2026-04-01T01:00:00Z", allow},
		{"America/Sao_Paulo", "2026-04-01T02:59:59Z", allow},
		{"America/Sao_Paulo", "2026-04-01T03:00:00Z", deny},
		{"Europe/Berlin", "2026-03-31T21:59:59Z", allow}, // two days into summer time
		{"Europe/Berlin", "2026-03-31T22:00:00Z", deny},
		{"", "2026-03-31T23:59:59Z", allow},
		{"", "2026-04-01T00:00:00Z", deny},
	} {
		t.Run(c.zone+" "+c.at, func(t *testing.T) {
			policy := requiring(`today <= args.order.placed_on.addDays(58) && args.order.placed_on.addDays(58) == date("2026-03-31")`)
			if c.zone != "" {
				policy += "timezone: " + c.zone + "\n"
			}
			shop(t, policy).Expect(refundAt(t, c.at), c.want)
		})
	}
}

// The host's zone is read once in a process, so this runs the tests of time again in others.
func TestTheHostsZoneChangesNothing(t *testing.T) {
	for _, zone := range []string{"Pacific/Kiritimati", "Pacific/Pago_Pago"} {
		if _, err := time.LoadLocation(zone); err != nil {
			t.Fatal(err)
		}
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^(TestTodayIsInThePolicysZone|TestAGapIsNotFilled)$")
		cmd.Env = append(os.Environ(), "TZ="+zone)
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: TestTodayIsInThePolicysZone") {
			t.Errorf("under %s: %v\n%s", zone, err, out)
		}
	}
}
