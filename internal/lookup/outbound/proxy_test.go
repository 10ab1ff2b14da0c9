package outbound

import (
	"net/http"
	"net/http/httptest"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// net/http reads these once, so they are set before any spec. It never uses a proxy for loopback.
var _ = BeforeSuite(func() {
	Expect(os.Setenv("HTTPS_PROXY", "http://127.0.0.1:3128")).To(Succeed())
	Expect(os.Setenv("NO_PROXY", "example.invalid")).To(Succeed())
})

// Nothing is dialled here: the client only chooses the proxy.
var _ = It("checks the address of a target behind a proxy", func() {
	client := New(Rules{})
	Expect(client.proxy(httptest.NewRequest(http.MethodGet, "https://203.0.113.7/", nil))).To(HaveField("Host", "127.0.0.1:3128"))
	Expect(client.proxy(httptest.NewRequest(http.MethodGet, "https://169.254.0.1/", nil))).Error().To(MatchError(ErrDenied))
})
