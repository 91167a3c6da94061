### What circlet itself says to people, in Russian. `src/phrases.rs` lists each phrase's variables.

## Phrases

Welcome = Привет! Я Circlet. Ваш круг: { $circle }. Просто напишите мне или загляните в /help.
BadInvitation = Это приглашение истекло или уже использовано. Попросите у владельца новое.
InvitationUsed = { $person }: приглашение принято, круг { $circle }.
Invitation =
    Приглашение в круг { $circle }. Оно одноразовое и действует сутки:
    { $link }
Newcomer = { $person } впервые в { $place } и считается посторонним. В какой круг определить?
DirectChat = личном чате
Placed = Круг назначен.
NowIn = { $person } теперь в круге { $circle }.
NowBlocked = { $person }: доступ закрыт.
TrustUsage = Напишите /trust ИДЕНТИФИКАТОР КРУГ, например /trust tg:101 board или /trust tg:101 block.
OwnersOnly = Это может только владелец.
PrivateOnly = Отправьте это мне в личном чате.
YouAre = Вы { $identity }, круг { $circle }.
GroupIs = Здесь я работаю в круге { $circle }: { $reason }.
GroupRecalledByNobody = Кроме участников и владельца, эту группу никто не может вспоминать.
GroupRecalledBy = Эту группу могут вспоминать и те, кто в ней не состоит, из кругов: { $circles }.
GroupUnknown = Незнакомых мне читателей: { $count }.
AudienceConfirmed = все участники известны, и это круг наименее доверенного из них
AudiencePublic = эта группа публичная
AudienceStrangers = не все участники, считая ботов, есть в списке доверия
AudienceUnchecked = не удалось проверить, кто здесь
OwnerRecallsAll = Владельцу доступно всё, что мне пишут.
Closed = Это закрытый ассистент. Вас может впустить владелец; ваш идентификатор { $identity }.
TooFast = Это больше сообщений, чем я принимаю за минуту, и последние пропущены. Отправьте их чуть позже.
TooLong = Сообщение длиннее 256 КиБ. Пришлите его файлом.
Unsupported = Я понимаю текст, документы, картинки и голос, но не такие сообщения.
FileTooBig = Файл больше 20 МБ, такой я скачать не могу.
AttachmentFailed = Не удалось скачать или прочитать вложение. Пришлите его ещё раз.
CannotSee = Я не вижу картинок: модель со зрением не настроена.
NothingHeard = Я не услышал слов в этой записи.
SoundTooLong = Эта запись длиннее 30 минут: столько я не могу прослушать.
FetchingSpeechModel = Чтобы слушать, мне нужно скачать модель распознавания речи. Это делается один раз и может занять несколько минут.
NoSpeechModel = Не удалось скачать модель распознавания речи, поэтому я пока не могу слушать. Напишите, пожалуйста, текстом.
IsAScan = Этот PDF — скан: его страницы — картинки, а модель со зрением не настроена. Копию с настоящим текстом я смогу прочитать.
CauseSharedCard = присланный контакт или место
CauseRecording = аудиозапись
CannotHear = Я не могу слушать голосовые: распознавание речи не настроено.
NewConversation = Начат новый разговор.
Cleaned = Менее доверенные реплики убраны из разговора. Поиск их по-прежнему находит.
NothingToCompact = Сжимать пока нечего.
Compacted =
    Сжато примерно с { $before } до { $after } { $after ->
        [one] токена
       *[other] токенов
    }.
HistoryDropped = Разговор стал слишком длинным, а пересказать его не удалось, поэтому самые старые сообщения отброшены.
Stopping = Остановлено.
Stopped = Этот ход остановлен.
NothingToStop = Здесь не выполняется ничего вашего.
TrustWithdrawn = Отменено: права того, кто об этом просил, изменились.
CutShort =
    Я остановился после { $steps } { $steps ->
        [one] шага
       *[other] шагов
    }, не закончив. Скажите, если продолжать.
EmptyAnswer = Модель ничего не ответила. Попробуйте ещё раз.
AnswerCut = (Здесь модель достигла предела длины ответа.)
Vetoed = Плагин остановил это: { $reason }
ModelDown = Модель сейчас не отвечает. Попробуйте чуть позже.
ModelRefuses = Модель не приняла этот запрос. Если это повторится, попробуйте /new или сообщите владельцу.
ModelAccount = Провайдер модели не принимает ключ, или кончились средства. Нужен владелец.
Overflow = Столько модель не вмещает. Сократите запрос или используйте /compact либо /new.
BudgetSpent = Дневной бюджет исчерпан. Он обновится { $time } { $zone }.
BudgetSpentBy = Дневной бюджет токенов исчерпан: { $spender }.
CostToday = Сегодня вы потратили токенов: { $used } из { $limit }, стоимость { $cost }.
OwnerAsked = На это нужно разрешение владельца. Я спросил и продолжу после его решения.
ConfirmInPrivate = Сначала нужно подтвердить сообщение и его читателей. Карточка отправлена в личный чат.
SentPrivately = Состав читателей { $room } изменился, поэтому отвечаю только вам.
NotDelivered = Ваше сообщение для { $room } не доставлено. Возможно, чат со мной не открыт или закрыт.
FileNotDelivered = Не удалось отправить файл { $file }.
Withheld = Сообщение для вас не отправлено: оно написано для круга { $circle }, в который вы больше не входите.
CardHeading = Запрос #{ $id }
CardWho = От: { $person }, { $circle }
CardWhere = Где: { $room }
CardRule = Почему спрашиваю: { $explanation } ({ $rule })
CardInfluence = Влияние снижено до { $circle }, причина: { $cause }
CardExposed = В этом ходе есть: { $cause }
CardReaders = Прочитают: { $readers }
CardTaskMeans = «Разрешить задачу» даёт остатку этого хода права владельца.
CardAttached = Вызов целиком в файле выше. Начало:
AllowOnce = Разрешить один раз
AllowTask = Разрешить задачу
Deny = Отклонить
AllowedOnce = ✅ Разрешено один раз
AllowedTask = ✅ Разрешено для этой задачи
Denied = ⛔ Отклонено
Expired = ⌛ Срок истёк
Withdrawn = Отозвано
NotYours = Это решаете не вы.
AlreadyDecided = Это уже решено, или срок истёк.
RetryKept = Мешал прежний чужой текст, поэтому я начал заново без него.
RetryDiscarded = Я попробовал без прежнего чужого текста, но для этой просьбы он нужен.
ReceiptChanged = ✏️ Изменён файл { $path }. Его читают: { $circle } и выше.
ReceiptMore = Файлов не перечислено: { $count }.
ReceiptDraft = 📝 { $path } — черновик, он виден только этому чату. После «Поделиться» его прочитают: { $circle } и выше.
DraftAttached = Черновик целиком в файле выше.
Undo = Отменить
Share = Поделиться
Undone = Отменено: всё стало как было.
Shared = Черновик открыт.
OneMoment = Минуту.
NothingToUndo = Здесь больше нечего отменять или открывать.
ChangedSince = С тех пор что-то изменилось, поэтому я всё оставил как есть.
GrantOn = { $tool } для { $target }
GrantCommand = именно эта команда
GrantTool = { $tool } с любыми аргументами
GrantProject = все правки в { $folder }
GrantForPerson = от этого человека в этом чате
GrantForTask = от задачи #{ $id }
GrantWhileTrusted = при влиянии не ниже: { $circle }
GrantEvenExposed = даже с чужим текстом в ходе, при влиянии не ниже: { $circle }
CardAlwaysMeans = «Всегда» разрешает на 30 дней: { $rule }.
Always = Всегда
AllowedAlways = ✅ Разрешено на 30 дней, см. /grants
NoGrants = Постоянных разрешений нет.
GrantLine = #{ $id } { $person }, чат { $room }: { $rule }, до { $date }
HowToRevoke = Отозвать: /grants revoke НОМЕР
Revoked = Отозвано.
NoSuchGrant = У вас нет такого разрешения.
CardFirstOwner = Первым из двух владельцев разрешил: { $person }.
SecondOwnerNeeded = Принято. Выполню, когда разрешит и второй владелец.
YouAreDeputy = До { $time } вы заместитель: запросы других участников приходят и вам. См. /approvals.
HowToWithdraw = Отозвать: /approvals withdraw { $id }
RequestLine = #{ $id } { $person }, чат { $room }: { $tool }
ApprovalsUsage = Отозвать свой запрос: /approvals withdraw НОМЕР
NoSuchRequest = У вас нет ожидающего запроса с таким номером.
CardReplaces = Файл будет заменён целиком.
LinkCode = В течение 10 минут пришлите мне это в личные сообщения с другого своего аккаунта. Никому его не передавайте.
    /link { $code }
BadLinkCode = Код неверный, использован, устарел или выдан здесь же. Напишите /link, чтобы получить новый, и пришлите его с другого аккаунта.
CannotLink = Эти аккаунты так связать нельзя: возможно, они уже связаны. Обратитесь к владельцу.
ConfirmLinkThere = Теперь подтвердите в чате, где вы запросили код. Если код дал вам кто-то другой, сразу сообщите владельцу: этот человек сможет прочитать всё, что вы мне говорили.
LinkQuestion = { $person }: введён ваш код. Это вы? У связанных аккаунтов общие память, файлы и задачи, круг { $circle }.
LinkForOwner = { $other } и { $person } утверждают, что это один человек. После связывания у них будет общая память и круг { $circle }.
LinkYes = Связать
LinkNo = Не связывать
LinkAwaitsOwner = Связывание повысит доверие к аккаунту, поэтому запрос отправлен владельцу.
NotLinked = Аккаунты не связаны.
Linked = Аккаунты связаны.
NowLinked = { $other } и { $person } теперь один человек, круг { $circle }.
TasksFollowZone = Повторяющиеся напоминания и задачи теперь идут по нему. Разовые и групповые остаются на прежнем времени: см. /tasks.
EraseQuestion = Это навсегда сотрёт все ваши сообщения и мои ответы на них во всех чатах, ваши заметки, напоминания, задачи, пункты списков, личные файлы и публикации. Сначала можно получить копию: /export. Кнопка действует 10 минут.
EraseButton = Стереть всё
EraseExpired = Ничего не стёрто: кнопка уже использована или устарела. Напишите /forget all, чтобы получить новую.
NothingToExport = У меня нет ваших данных.
ExportTooBig = Ваши записи не помещаются в один файл для чата. Их может выгрузить владелец.
ExportNotHere = Ваш круг не может скачивать файлы здесь. Напишите мне /export в мессенджере или попросите выгрузку у владельца.
NoTurnYet = Здесь у вас ещё не было ходов.
WhyLabels = Ход { $id }: круг { $circle }, влияние { $influence }, глубина { $depth }, вспомнено записей: { $recalled }.
WasAllowed = Разрешено
WasAsked = Запрошено
WasRefused = Отказано
CauseHistory = прежнее сообщение в этом чате (его убирает /clean)
CauseNote = заметка { $id } (её откладывает /clean)
CauseRecalled = вспомненная запись { $id }
CauseRecord = запись { $id }
CauseTaskOrigin = ход, создавший эту задачу
CauseTaskText = текст задачи { $id }
CauseAgentHour = то, что этот агент видел за последний час
CausePlugin = объяснение плагина
CausePicture = текст с картинки
CauseForward = пересланное сообщение
CausePiped = текст из конвейера
CauseQuote = процитированное сообщение
CauseFile = файл { $path }
CauseFileNames = имена файлов, созданных другими
CauseFoundFile = файл с чужими словами
CauseCommandFile = файл, на который наткнулась команда
CauseCommandNetwork = команда, которая читает из сети
CauseMemberNames = имена, которые выбрали себе участники
CauseResult = результат вызова { $tool }
CauseProjectFiles = файлы проекта
CauseProjectRules = инструкции проекта
CauseTerminal = то, что сеанс терминала прочитал в проекте
CauseEarlierStep = один из прежних шагов
CauseOutside = посторонний текст
CauseDemoted = слова { $person }, которому теперь доверяют меньше
CauseAuthor = слова { $person }
ReadersOfFile = все, кто читает этот файл: { $circle } и выше
ReadersOfFolders = все, кто читает общие папки: { $circle } и выше
ReadersOnNetwork = кто угодно в сети
ReadersOfSite = те, кому принадлежит { $host }
ReadersOfTool = те, кто стоит за { $tool }
NoCalls = Инструменты не вызывались.
TimezoneIs = Ваш часовой пояс: { $zone }. Чтобы сменить, напишите, например, /timezone Europe/Moscow.
ReminderSet = ⏰ Напоминание #{ $id } создано. Ближайшее: { $time }.
TaskSet = ⏰ Задача #{ $id } создана. Ближайший запуск: { $time }.
Paused = на паузе
TaskPaused =
    Задача #{ $id } не удалась { $failures } { $failures ->
        [one] раз
        [few] раза
       *[other] раз
    } подряд и поставлена на паузу. См. /tasks.
Late = (С опозданием: в назначенное время я не работал.)
LateSince = (С опозданием: срок был { $time }.)
NothingWaiting = Ничего не запланировано.
HowToCancel = Чтобы отменить: /{ $command } cancel НОМЕР
Cancelled = Отменено.
NoSuchTask = С таким номером нет ничего, что вы могли бы отменить.
JobQueued = Задание { $id } в очереди { $resource }: готово { $done }, выполняется { $running }, ждёт { $waiting }.
JobDone = ✅ Задание { $id } ({ $action }) выполнено. В его очереди: готово { $done }, ждёт { $waiting }.
JobFailed = ⚠️ Задание { $id } ({ $action }) не удалось. В его очереди: готово { $done }, ждёт { $waiting }.
JobInterrupted = Circlet перезапустился во время выполнения, исход неизвестен. Повторно оно не запускалось.
DailyDigest = Итоги дня в круге { $circle }
ForgetUsage = Ответьте на сообщение командой /forget или напишите /forget НОМЕР. Чтобы стереть всё ваше, напишите /forget all.
Forgotten = Забыто вместе со всем, что из этого получилось. Удалено записей: { $records }.
NoSuchRecord = У вас нет такой записи.
PublishUsage = Напишите /publish КРУГ ТЕКСТ или /publish КРУГ #НОМЕР либо ответьте на сообщение командой /publish КРУГ. Чтобы заменить старый факт новым: /publish КРУГ replace #НОМЕР ТЕКСТ
Published = Опубликовано как #{ $id } для круга { $circle } и тех, кто выше.
PortalLink =
    Ваша ссылка на портал. Она одноразовая и действует 15 минут:
    { $link }
SkillProposed = В ходе { $person } предложен навык { $skill }. Он ждёт в карантине: см. `circlet skill list`.
VouchUsage = Напишите /vouch ПУТЬ: файл или папка в рабочем каталоге, которые вы прочитали.
Vouched = { $path } теперь считается вашими словами.
ToolsChanged = Сервер { $server } изменил или добавил инструменты. Они скрыты, пока вы не прочитаете их в `circlet mcp list` и не выполните `circlet trust accept { $server }`.
BadTimezone = { $zone }: такого часового пояса нет. Напишите, например, Europe/Moscow.
OwnerExists = Владелец уже есть. Ещё одного добавляет команда /trust ИДЕНТИФИКАТОР owner.
NotSetUp = не настроено
StatusServing = circlet { $version }: работает
StatusStopped = circlet { $version }: сервер не запущен
StatusSetUp =
    Портал: { $portal }
    Модель: { $model }
    { $channels }
    В списке доверия: { $people }
StatusToday = Сегодня ходов: { $turns }, токенов: { $tokens }
StatusWaiting = В очереди: входящих { $inputs }, исходящих { $messages }, запросов { $approvals }, задач { $tasks }, заданий { $jobs }
TaskSkipped = Задача #{ $id } не выполнена.
TaskFailed = Задача #{ $id } не удалась.
NoTasks = У круга { $circle } нет задач по расписанию.
AudienceEnrolled = владелец зачислил эту группу, и все её участники входят в этот круг
RaiseConfirmed = Чтобы повысить круг, владелец повышает наименее доверенного участника командой /trust, или тот выходит из группы.
RaiseEnrolled = Владелец может изменить это командой /enrol.
RaisePublic = Чтобы повысить круг, сделайте группу закрытой: без публичной ссылки и привязанного канала. Тогда владелец сможет зачислить её командой /enrol.
RaiseStrangers = Чтобы повысить круг, владелец пишет здесь /enrol insiders, и тогда доверие получают все участники, или назначает круг каждому командой /trust.
RaiseUnchecked = Попробуйте чуть позже. Если не поможет, сделайте меня администратором группы.
RaiseBlocked = Группа зачислена, но в ней состоит заблокированный человек. Удалите его, чтобы повысить круг.
GroupId = Идентификатор этой группы: { $room }.
YouAreEnrolled = Этот круг у вас есть, пока вы состоите в зачисленной группе.
GroupsOnly = Отправьте это в группе.
MembersOnly = Это может сделать только участник.
NotForYourCircle = Здесь это недоступно вашему кругу.
PrivateUsage = Напишите /private; владелец может написать /private off.
NowPrivate = Группа стала приватной: её разговоры помнят только для её участников и владельца.
NoLongerPrivate = Группа больше не приватная. /whoami покажет, кому доступны её разговоры.
EnrolUsage = Напишите /enrol insiders, /enrol board или /enrol off.
NowEnrolled = Группа зачислена: каждый её участник входит как минимум в круг «{ $circle }», пока состоит в ней. Не публикуйте ссылку-приглашение. Отменить: /enrol off
NoLongerEnrolled = Группа больше не зачислена.
EnrolledBy = { $person } теперь в круге «{ $circle }» как участник группы { $room }.
JoinedEnrolled = { $person } вступает в зачисленную группу { $room }.
InvitationForMany =
    Приглашение в круг «{ $circle }». Использований: { $uses }, до { $time }:
    { $link }
InviteUsage = Напишите /invite КРУГ ЧИСЛО СРОК, например /invite insiders 40 7d. Число и срок можно опустить.
LastOwner = Это последний владелец. Сначала назначьте другого: /trust ИДЕНТИФИКАТОР owner.
YouAreOwner = { $person } назначает вас владельцем. /help покажет, что вам теперь доступно.
MessageFrom = ✉️ Пишет { $person }
AnswerFrom = ↩️ Отвечает { $person }
ReminderFrom = ⏰ Напоминает { $person }
FileFrom = 📎 Файл, отправитель: { $person }
AnnouncementFrom = 📣 { $person }, для круга «{ $circle }»
HowToReply = Ответ на это сообщение уйдёт отправителю как есть.
HowToReplyTyped = Чтобы ответить своими словами: /reply { $id } ТЕКСТ
DraftButton = Черновик ответа
MuteButton = Заглушить отправителя
Delivered = ✓ Доставлено: { $names }.
Recipients =
    { $count } { $count ->
        [one] получатель
        [few] получателя
       *[many] получателей
    }
OnlyTextGoesBack = Отправителю уходит только текст, поэтому это сообщение получил лишь я. Попросите, и я перешлю файл.
NoSuchMessage = Такого сообщения для вас нет.
ReplyUsage = Напишите /reply НОМЕР ТЕКСТ; в тексте не больше 16 000 байт.
CardIsDraft = Это черновик, его видели только вы. Чтобы отправить другие слова, ответьте ими на эту карточку или напишите /reply { $id } ТЕКСТ.
DraftNotSent = Ничего не отправлено, и отправитель ни о чём не узнал.
ReminderNotSent = Напоминание №{ $id } не отправлено: изменился ваш круг, вы вышли из его группы или за этот час отправили слишком много.
MuteUsage = Напишите /mute ИМЯ или /unmute ИМЯ. Если так зовут нескольких людей, укажите идентификатор из сообщения.
MutedAre = Вы заглушили: { $names }.
NowMuted = Сообщения от { $person } вам больше не приходят. Отменить: /unmute { $identity }
NoLongerMuted = { $person } снова может вам писать.
CardReplacesFact = Заменяет: { $text }
CardChangesEntry = Изменяет: { $text }
CausePublished = опубликованный факт { $id }
CauseList = список, в который писали другие
ListOfCircle = видят круг «{ $circle }» и выше
ListOfGroup = видит его группа
ListOfChat = виден в своём чате
ListOfAsked = видят все опрошенные
ListIsEmpty = Пока пусто. Скажите, что добавить.
ListGoesOn = Не поместилось строк: { $count }. Целиком: /lists csv #{ $id }
ListRetired = Этот список теперь ниже или удалён. См. /lists.
ListCleared = Удалено отмеченных пунктов: { $count }.
ListDeleted = Удалено.
NoLists = Здесь пока нет списков. Попросите меня завести.
MoreLists = Не показано: { $count }.
NoSuchList = Здесь нет такого списка. См. /lists.
ListsUsage = /lists ИМЯ покажет список. Перед именем можно поставить csv, clear (убрать отмеченное), close (закрыть опрос) или delete.
NotYourList = Этот список или опрос удалён или вам недоступен.
CouldNotCheck = Не удалось проверить, что вы состоите в этой группе. Нажмите ещё раз чуть позже.
ReceiptList = 📋 { $name }: записано или отмечено пунктов: { $count }; { $readers }.
ReceiptNewList = 📋 { $name }: новый список; { $readers }.
PollFrom = Спрашивает { $person }. Ответы видны всем опрошенным.
PollIsOpen = Ответ можно изменить.
PollCloses = Ответ можно изменить до { $time } { $zone }.
PollIsClosed = Опрос закрыт.
PollSilent = Без ответа ({ $count }): { $names }
AnswerByTyping = Чтобы ответить, отправьте одну из этих строк:
PressUsage = Скопируйте из карточки строку с /press целиком.

## Commands, as /help lists them

help-start = Поздороваться или принять приглашение
help-help = Список команд
help-whoami = Ваш идентификатор и круг
help-new = Начать новый разговор
help-clean = Убрать менее доверенные реплики
help-compact = Сжать разговор в пересказ
help-stop = Остановить то, что я делаю для вас
help-why = Что было разрешено и запрещено в последнем ходе
help-tasks = Напоминания и задачи
help-jobs = Очередь действий
help-timezone = Показать или сменить часовой пояс
help-cost = Сколько вы потратили сегодня
help-forget = Стереть сообщение или заметку, а с «all» всё ваше
help-portal = Ссылка на веб-портал
help-trust = Определить человека в круг
help-invite = Создать приглашение в круг
help-publish = Открыть текст или запись для круга
help-vouch = Поручиться за файл, чтобы его чтение не снижало влияние
help-status = Состояние circlet
help-undo = Вернуть файлы и списки, изменённые вашим последним ходом
help-share = Открыть черновик другим
help-grants = Постоянные разрешения
help-approvals = Запросы, которые ждут решения
help-link = Связать этот аккаунт с другим вашим
help-export = Получить файл со всем, что я о вас храню
help-erase = Выполнить /forget all
help-lists = Списки и опросы
help-mute = Не получать сообщений от человека
help-unmute = Снова получать сообщения от человека
help-private = Скрыть эту группу от тех, кто не в ней
help-enrol = Дать круг всем участникам группы
help-reply = Ответить на чужое сообщение
help-draft = Подготовить черновик ответа
help-mark = Отметить пункт или проголосовать
help-press = Ответить на карточку там, где нет кнопок

## Reasons for the guard's decisions

rule-unknown-tool = такого инструмента нет
rule-bad-arguments = аргументы неверны
rule-hook-veto = плагин наложил запрет
rule-own-state = файлы самого circlet и данные ядра закрыты для любого хода
rule-credential-file = файлы с ключами закрыты для любого хода
rule-trust-change = доверие меняет только человек
rule-protected = это изменило бы то, что защищено политикой
rule-within-row = это в пределах прав круга
rule-question-read-only = при вопросе команда выполняется только на чтение и без сети
rule-outside-row = это выходит за права этого круга
rule-lowered-influence = в этот ход попал менее доверенный текст
rule-question = вопрос ничего не меняет
rule-instruction-file = это меняет инструкции, навык или служебные файлы git
rule-release = слова для другого чата сначала подтверждаются
rule-exposed = в этом ходе есть слова того, кто не может читать этот чат, поэтому всё исходящее сначала подтверждается
rule-no-sandbox = на этой машине нет песочницы для команд
rule-terminal-mode = так требует режим терминала
rule-out-of-scope = цель вне согласованных границ работ
rule-unknown-target = цель станет известна только при выполнении
rule-approved = это разрешил человек
rule-task-allowed = владелец разрешил эту задачу
rule-draft = это черновик, и читать его может только этот чат
rule-own-words = это собственные слова говорящего
rule-drafting = пока готовится черновик ответа, ничего другого не делается
rule-too-many-sends = этот круг может отправлять не больше установленного
rule-standing-grant = на это есть постоянное разрешение
rule-two-owners = по правилам это должны разрешить два владельца, в чате или на портале
rule-already-waiting = точно такой же вызов уже ждёт решения и выполнится один раз, если его разрешат
rule-denied = запрос отклонён
rule-expired = никто не принял решение вовремя
rule-changed-since-asked = вызов уже означает не то, что было разрешено
rule-nobody-to-ask = нужно согласие, а спросить негде
rule-too-many-pending = у этого человека слишком много ожидающих запросов
rule-repeated-failure = тот же вызов не удался трижды; нужен другой путь
rule-blocked = этот идентификатор заблокирован, или его круг не обслуживается
rule-check-failed = не удалось выполнить проверку

## Circles

circle-owner = владелец
circle-board = правление
circle-insiders = свои
circle-others = посторонние

## What would work instead

remedy-outside-row = Попросите об этом того, кому доверяют больше, или попросите владельца открыть это вашему кругу.
remedy-lowered-influence = Отправьте /new и попросите снова своими словами, без пересланного текста, страницы или файла.
remedy-question = Попросите об изменении прямо, а не вопросом.
remedy-expired = Попросите снова, когда владелец или заместитель будут на связи.
remedy-changed-since-asked = Попросите снова, чтобы вызов оценили в его нынешнем виде.
remedy-too-many-pending = Дождитесь решения или отзовите один из запросов через /approvals.
