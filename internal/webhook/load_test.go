package webhook

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/pedalion/pedalion/internal/engine"
)

var _ = Describe("The load", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture() })

	// send posts a body under a stated length, and tells how much of it was read.
	send := func(size int, stated int64) (status, read int) {
		body, recorder := bytes.NewReader(make([]byte, size)), httptest.NewRecorder()
		request := httptest.NewRequest(http.MethodPost, "/validate/fail", body)
		request.ContentLength = stated
		f.ServeHTTP(recorder, request)
		return recorder.Code, size - body.Len()
	}

	It("takes nothing of a body that says it is too large", func() {
		status, read := send(1, MaxBody+1)
		Expect(status).To(Equal(http.StatusRequestEntityTooLarge))
		Expect(read).To(BeZero())
	})

	It("takes no more than the limit of a body of unknown length", func() {
		status, read := send(MaxBody+100, -1)
		Expect(status).To(Equal(http.StatusRequestEntityTooLarge))
		Expect(read).To(BeNumerically("<=", MaxBody+1))
		Expect(f.load.bytes.Load()).To(BeZero())
	})

	It("sheds a large body before reading it", func() {
		Expect(f.load.acquire(maxLoad - 1<<20)).To(Succeed())
		status, read := send(1<<20, 1<<20)
		Expect(status).To(Equal(http.StatusServiceUnavailable))
		Expect(read).To(BeZero())
	})

	It("leaves a tenth of the webhook's timeout for the reply", func() {
		Expect(allowance("timeout=10s")).To(Equal(9 * time.Second))
		Expect(allowance("timeout=1h")).To(Equal(27 * time.Second))
	})

	Describe("of audits after the reply", func() {
		const lateAudit = askOutside + `validate: {` + denyIfX + `}`
		BeforeEach(func() {
			f.Engine.APIs = service(func(context.Context) ([]byte, error) { return []byte("true"), nil })
		})
		audited := func(namespace string) (results []engine.Result) {
			GinkgoHelper()
			Expect(f.ask("/validate/fail", "namespace: "+namespace).Allowed).To(BeTrue())
			Eventually(f.observed, "30s").Should(Receive(&results))
			return results
		}

		It("is dropped long before requests are", func() {
			f.policy("", "p", lateAudit, "")
			Expect(f.load.acquire(maxLoad / 4)).To(Succeed())
			Expect(audited("shop")).To(BeEmpty())
		})

		It("is shared out among tenants too", func() {
			f.policy("shop", "p", lateAudit, "")
			f.policy("blog", "p", lateAudit, "")
			f.load.join(auditsOf("shop"), maxTenantLoad)
			Expect(audited("shop")).To(BeEmpty())
			Expect(audited("blog")).To(HaveLen(1))
		})
	})
})
