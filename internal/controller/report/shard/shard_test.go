package shard

import (
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestShard(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "shard")
}

// owners returns, for each of 300 pieces of work, the members that take it for theirs.
func owners(members ...string) map[string][]string {
	taken := map[string][]string{}
	for _, member := range members {
		ring, notes := New(nil, "", ""), map[string]string{}
		for _, other := range members {
			notes[other] = ""
		}
		ring.self = member
		ring.setMembers(notes)
		for i := range 300 {
			if work := fmt.Sprint("Pod/team-", i); ring.Owns(work) {
				taken[work] = append(taken[work], member)
			}
		}
	}
	return taken
}

var _ = Describe("a ring", func() {
	It("gives each piece to one member, and each member a fair share", func() {
		shares := map[string]int{}
		for _, members := range owners("a", "b", "c") {
			Expect(members).To(HaveLen(1))
			shares[members[0]]++
		}
		Expect(shares).To(And(HaveLen(3), HaveEach(BeNumerically("~", 100, 25))))
		Expect(shares["a"] + shares["b"] + shares["c"]).To(Equal(300))
	})

	It("moves only the share of a member that goes", func() {
		after := owners("a", "b")
		for work, before := range owners("a", "b", "c") {
			if before[0] == "c" {
				Expect(after[work]).To(HaveLen(1))
			} else {
				Expect(after[work]).To(Equal(before))
			}
		}
	})

	It("signals a change of members, but not of their notes", func() {
		ring := New(nil, "", "")
		ring.Publish("mine")
		ring.setMembers(map[string]string{"other": "early"})
		Expect(ring.Changed()).To(Receive())
		ring.setMembers(map[string]string{"other": "late"})
		Expect(ring.Changed()).NotTo(Receive())
		Expect(ring.Notes()).To(ConsistOf("mine", "late"))
	})
})
