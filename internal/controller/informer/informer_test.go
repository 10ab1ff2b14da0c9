package informer

import (
	"runtime"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/event"
)

func TestInformer(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "informer")
}

var _ = It("frees a filter that holds an event when its watch is stopped", func() {
	stacks := func() string {
		buffer := make([]byte, 1<<20)
		return string(buffer[:runtime.Stack(buffer, true)])
	}
	source := watch.NewFake()
	filtered := draining{watch.Filter(source, func(event watch.Event) (watch.Event, bool) { return event, true })}
	source.Add(&metav1.PartialObjectMetadata{})
	Expect(stacks()).To(ContainSubstring("filteredWatch"))
	filtered.Stop()
	Eventually(stacks, time.Minute).ShouldNot(ContainSubstring("filteredWatch"))
})

var _ = DescribeTable("whether an update changes the spec",
	func(after metav1.ObjectMeta, want bool) {
		Expect(SpecChanged().Update(event.UpdateEvent{
			ObjectOld: &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{UID: "a", Generation: 1}},
			ObjectNew: &metav1.PartialObjectMetadata{ObjectMeta: after},
		})).To(Equal(want))
	},
	Entry("a new status", metav1.ObjectMeta{UID: "a", Generation: 1, ResourceVersion: "2"}, false),
	Entry("an edit", metav1.ObjectMeta{UID: "a", Generation: 2}, true),
	Entry("another object of the name", metav1.ObjectMeta{UID: "b", Generation: 1}, true),
)
