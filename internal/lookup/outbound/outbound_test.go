package outbound_test

import (
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/pedalion/pedalion/internal/lookup/outbound"
)

func TestOutbound(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "outbound")
}

func networks(list string) []netip.Prefix {
	GinkgoHelper()
	parsed, err := outbound.ParseNetworks(strings.Fields(list))
	Expect(err).NotTo(HaveOccurred())
	return parsed
}

var denied = MatchError(outbound.ErrDenied)

// Nothing is dialled here: the check is a pure function.
var _ = DescribeTable("CheckAddress",
	func(address, allow, deny string, want OmegaMatcher) {
		rules := outbound.Rules{AllowedNetworks: networks(allow), DeniedNetworks: networks(deny)}
		Expect(rules.CheckAddress(netip.MustParseAddr(address))).To(want)
	},
	Entry("allows a public address", "203.0.113.7", "", "", Succeed()),
	Entry("allows a Service's address", "10.96.0.10", "", "", Succeed()),
	Entry("denies loopback", "127.8.8.8", "", "", denied),
	Entry("denies IPv6 loopback", "::1", "", "", denied),
	Entry("denies the unspecified address", "0.0.0.0", "", "", denied),
	Entry("denies link-local", "169.254.169.254", "", "", denied),
	Entry("denies link-local with a zone", "fe80::1%eth0", "", "", denied),
	Entry("denies metadata over IPv6", "fd00:ec2::254", "", "", denied),
	Entry("denies the unspecified address over IPv6", "::", "", "", denied),
	Entry("denies Alibaba Cloud's metadata", "100.100.100.200", "", "", denied),
	Entry("sees through an IPv4-mapped address", "::ffff:169.254.169.254", "", "", denied),
	Entry("sees through NAT64", "64:ff9b::a9fe:a9fe", "", "", denied),
	Entry("allows loopback when it is named", "127.0.0.1", "127.0.0.0/8", "", Succeed()),
	Entry("allows only the address that is named", "127.0.0.2", "127.0.0.1", "", denied),
	Entry("does not take everything for a name of link-local", "169.254.169.254", "0.0.0.0/0", "", denied),
	Entry("lets a narrower allowance through", "10.1.2.3", "10.1.0.0/16", "0.0.0.0/0", Succeed()),
	Entry("denies the rest", "10.2.2.3", "10.1.0.0/16", "0.0.0.0/0", denied),
	Entry("denies what both lists name", "10.1.2.3", "10.0.0.0/8", "10.0.0.0/8", denied),
)

var _ = DescribeTable("CheckHost",
	func(host string, want OmegaMatcher) {
		rules := outbound.Rules{AllowedHosts: []string{"*.example.com"}, DeniedHosts: []string{"vault.example.com"}}
		Expect(rules.CheckHost(host)).To(want)
	},
	Entry("allows a listed host", "registry.example.com", Succeed()),
	Entry("denies any other", "example.org", denied),
	Entry("denies however the name is spelt", "VAULT.example.com.", denied),
	Entry("denies a name that is mapped to a denied one", "ｖault.example.com", denied),
)

var _ = Describe("Client", func() {
	var (
		calls         atomic.Int32
		authorization atomic.Value
		target        *httptest.Server
	)
	BeforeEach(func() {
		calls.Store(0)
		target = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			authorization.Store(r.Header.Get("Authorization"))
		}))
		DeferCleanup(target.Close)
	})
	byName := func() string { return strings.Replace(target.URL, "127.0.0.1", "localhost", 1) }
	get := func(client *http.Client, url string) error {
		request, err := http.NewRequest(http.MethodGet, url, nil)
		Expect(err).NotTo(HaveOccurred())
		request.Header.Set("Authorization", "Bearer token")
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}

	It("checks the address that a name resolves to", func() {
		Expect(get(outbound.New(outbound.Rules{}).HTTP(), byName())).To(denied)
		Expect(calls.Load()).To(BeZero())
	})

	It("checks the target of a redirect", func() {
		front := httptest.NewServer(http.RedirectHandler(byName(), http.StatusFound))
		defer front.Close()
		rules := outbound.Workstation()
		rules.DeniedHosts = []string{"localhost"}
		Expect(get(outbound.New(rules).HTTP(), front.URL)).To(denied)
		Expect(calls.Load()).To(BeZero())
	})

	It("checks the address that a redirect leads to", func() {
		listener, err := net.Listen("tcp", "127.0.0.2:0")
		if err != nil {
			Skip("this system has only one loopback address")
		}
		front := &httptest.Server{
			Listener: listener, Config: &http.Server{Handler: http.RedirectHandler(target.URL, http.StatusFound)},
		}
		front.Start()
		defer front.Close()
		err = get(outbound.New(outbound.Rules{AllowedNetworks: networks("127.0.0.2")}).HTTP(), front.URL)
		Expect(err).To(MatchError(ContainSubstring("127.0.0.1 is a loopback")))
		Expect(calls.Load()).To(BeZero())
	})

	It("sends credentials to no other server", func() {
		front := httptest.NewServer(http.RedirectHandler(target.URL, http.StatusFound))
		defer front.Close()
		Expect(get(outbound.New(outbound.Workstation()).HTTP(), front.URL)).To(Succeed())
		Expect(authorization.Load()).To(Equal(""))
	})

	It("trusts a caBundle, and does not follow it out of HTTPS", func() {
		front := httptest.NewTLSServer(http.RedirectHandler(target.URL, http.StatusFound))
		defer front.Close()
		bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
		client, err := outbound.New(outbound.Workstation()).Trusting(string(bundle))
		Expect(err).NotTo(HaveOccurred())
		Expect(get(client, front.URL)).To(MatchError(ContainSubstring("redirected from HTTPS to plain HTTP")))
	})
})

var _ = It("reads a body up to its limit and no further", func() {
	Expect(outbound.ReadAll(strings.NewReader("abc"), 3)).To(BeEquivalentTo("abc"))
	Expect(outbound.ReadAll(strings.NewReader("abcd"), 3)).Error().To(MatchError(outbound.ErrTooLarge))
})
