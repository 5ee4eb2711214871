package escrow.clients.grpc;

import static escrow.clients.support.Waits.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.DescriptorProtos.DescriptorProto;
import com.google.protobuf.DescriptorProtos.EnumDescriptorProto;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.DescriptorProtos.FileDescriptorSet;
import com.google.protobuf.DescriptorProtos.MethodDescriptorProto;
import escrow.clients.support.Scenario;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ClientCalls;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Holds the broker's own .proto, and its methods, against the schema that the official Node.js client ships. */
class SchemaTest extends Scenario {
  private static List<FileDescriptorProto> ours;
  private static List<FileDescriptorProto> official;

  @BeforeAll
  static void compileBoth(@TempDir Path scratch) throws Exception {
    ours = compile(Language.ROOT.resolve("src/grpc_schema"), "messaging.proto", scratch);
    official = compile(
        Language.NODE_MODULES.resolve("rocketmq-client-nodejs/proto"), "apache/rocketmq/v2/service.proto", scratch);
  }

  @Test
  void everyFieldAndEnumValueIsAsInTheOfficialSchema() {
    assertThat(facts(ours)).contains("Code.OK = 20000", "Message.body = 4 LABEL_OPTIONAL TYPE_BYTES ")
        .filteredOn(fact -> !fact.startsWith("StatusResponse."))
        .isSubsetOf(facts(official));
  }

  @Test
  void everyMethodThatTheClientsCallIsServedWithItsOwnMessages() {
    var channel = ManagedChannelBuilder.forAddress("127.0.0.1", broker().ports().grpc()).usePlaintext().build();
    closeAfterTest(channel::shutdownNow);
    var served = official.stream().flatMap(file -> file.getServiceList().stream())
        .flatMap(service -> service.getMethodList().stream())
        .collect(Collectors.partitioningBy(method -> isServed(channel, method.getName())));

    assertThat(served.get(false)).extracting(MethodDescriptorProto::getName)
        .containsExactlyInAnyOrder("PullMessage", "UpdateOffset", "GetOffset", "QueryOffset", "SyncLiteSubscription");
    List<String> anyAnswer = facts(ours).stream().filter(fact -> fact.startsWith("StatusResponse.")).toList();
    assertThat(anyAnswer).hasSize(1);
    assertThat(served.get(true)).hasSize(12).allSatisfy(method -> {
      assertThat(facts(ours)).anyMatch(fact -> fact.startsWith(shortName(method.getInputType()) + "."));
      assertThat(facts(official))
          .contains(anyAnswer.get(0).replace("StatusResponse", shortName(method.getOutputType())));
    });
  }

  private static boolean isServed(ManagedChannel channel, String name) {
    var raw = new MethodDescriptor.Marshaller<InputStream>() {
      @Override
      public InputStream stream(InputStream bytes) {
        return bytes;
      }

      @Override
      public InputStream parse(InputStream bytes) {
        return bytes;
      }
    };
    var method = MethodDescriptor.newBuilder(raw, raw).setType(MethodDescriptor.MethodType.SERVER_STREAMING)
        .setFullMethodName("apache.rocketmq.v2.MessagingService/" + name).build();
    var options = CallOptions.DEFAULT.withWaitForReady().withDeadlineAfter(PATIENCE.toSeconds(), SECONDS);
    try {
      return ClientCalls.blockingServerStreamingCall(channel, method, options, InputStream.nullInputStream()).hasNext();
    } catch (StatusRuntimeException refusal) {
      assertThat(refusal.getStatus().getCode()).as(name).isEqualTo(Status.Code.UNIMPLEMENTED);
      return false;
    }
  }

  private static List<FileDescriptorProto> compile(Path folder, String file, Path scratch) throws Exception {
    Path set = Files.createTempFile(scratch, "descriptors", ".pb");
    Process protoc = new ProcessBuilder("protoc", "--include_imports", "-I" + folder, "-o" + set, file)
        .redirectErrorStream(true).start();
    String output = new String(protoc.getInputStream().readAllBytes(), UTF_8);
    assertThat(protoc.waitFor()).as(output).isZero();
    return FileDescriptorSet.parseFrom(Files.readAllBytes(set)).getFileList();
  }

  /** One line for each field and enum value. Packages and oneofs are left out, since the wire does not show them. */
  private static List<String> facts(List<FileDescriptorProto> files) {
    var facts = new ArrayList<String>();
    for (var file : files) {
      file.getEnumTypeList().forEach(type -> describe("", type, facts));
      file.getMessageTypeList().forEach(type -> describe("", type, facts));
    }
    return facts;
  }

  private static void describe(String scope, EnumDescriptorProto type, List<String> facts) {
    type.getValueList().forEach(
        value -> facts.add("%s%s.%s = %d".formatted(scope, type.getName(), value.getName(), value.getNumber())));
  }

  private static void describe(String scope, DescriptorProto type, List<String> facts) {
    String inside = scope + type.getName() + ".";
    type.getFieldList().forEach(field -> facts.add("%s%s = %d %s %s %s".formatted(inside, field.getName(),
        field.getNumber(), field.getLabel(), field.getType(), shortName(field.getTypeName()))));
    type.getEnumTypeList().forEach(nested -> describe(inside, nested, facts));
    type.getNestedTypeList().forEach(nested -> describe(inside, nested, facts));
  }

  private static String shortName(String type) {
    return type.replaceFirst("^(\\.[a-z][a-z0-9]*)+\\.", "");
  }
}
